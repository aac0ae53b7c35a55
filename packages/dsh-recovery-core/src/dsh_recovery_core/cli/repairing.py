"""`repair`."""

import shlex
import time
from pathlib import Path

import click

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.sessions.catalog import Sessions
from dsh_recovery_core.sessions.facts import Damage, Session
from dsh_recovery_core.sessions.repair import cut_off, refuse_if_held
from dsh_recovery_core.setup.log_check import open_in_dsh
from dsh_recovery_core.setup.runtime import which_dsh
from dsh_recovery_core.state.paths import dsh_home
from dsh_recovery_core.terminal import local_time
from dsh_recovery_core.text import printable


@click.command()
@click.argument("name", metavar="SESSION")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def repair(name: str, yes: bool) -> None:
    """Mend a session's log whose end is damaged, as after a power cut. The original is kept.

    SESSION is an id, a unique start of one, or `last`.
    """
    sessions = Sessions(dsh_home())
    session = sessions.resolve(name)
    if session.problem:
        raise RecoveryError("damaged-log", f"Session {session.id} cannot be repaired: {session.problem}.")
    damage = sessions.damage(session)
    if damage is None:
        _say(f"The log of {session.id} is not damaged.")
        return
    if not damage.is_at_end:
        raise RecoveryError("damaged-log", _in_the_middle(session, damage))
    refuse_if_held(sessions, session)
    _show(session, damage)
    if not yes:
        click.confirm("Repair it?", abort=True)
    original = cut_off(sessions, session, damage, time.time_ns() // 1_000_000)
    _say(f"The damaged end is cut off. The original is kept as {original}.")
    if which_dsh() is None:
        _say("No dsh was found to check the result. Open the session in yours.")
        return
    open_in_dsh(session)
    _say("dsh can read the log again.")


def _show(session: Session, damage: Damage) -> None:
    with Path(session.log).open("rb") as file:
        file.seek(damage.offset)
        lost = file.read()
    turn = f" in turn {session.last_turn.number}" if session.last_turn else ""
    what = "They are all zero bytes" if not lost.strip(b"\0") else "No event can be read from them"
    _say(f"The end of {session.log} is damaged.")
    _say(f"Kept: {damage.events_before} events, the last{turn} at {local_time(session.last_event_at)}.")
    _say(f"Dropped: the last {len(lost):,} bytes. {what}.")


def _in_the_middle(session: Session, damage: Damage) -> str:
    return (
        f"The log of {session.id} is damaged in the middle, at byte {damage.offset:,}. {damage.events_before} events "
        f"before that and {damage.events_after} after it can be read. dsh cannot open a log with a gap, and cutting "
        "it there would drop the later ones, so nothing was changed.\n"
        "To go on in a new session from what can be read, with checkpoint-resume installed, run: "
        f"dsh-recovery checkpoints resume {shlex.quote(session.id)}"
    )


def _say(text: str) -> None:
    click.echo(printable(text))
