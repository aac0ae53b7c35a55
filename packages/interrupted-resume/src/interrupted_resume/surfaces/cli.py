"""`dsh-recovery interrupted` and `dsh-recovery run`."""

import sys
from functools import partial

import anyio
import click

from dsh_recovery_core import Launcher, Recovery, json_option, print_json, print_table, printable
from interrupted_resume.config import NAME
from interrupted_resume.continuing.scanner import Scanner
from interrupted_resume.continuing.sender import cannot_continue, refuse_if_handed_over
from interrupted_resume.rules.decision import obstacle
from interrupted_resume.rules.verdict import Why
from interrupted_resume.surfaces import terminal
from interrupted_resume.unattended.headless import HeadlessJob
from interrupted_resume.unattended.processes import run_until_stopped
from interrupted_resume.unattended.restarts import Restarts
from interrupted_resume.unattended.task import Task, read_task
from interrupted_resume.unattended.web import keep_serving


def commands(recovery: Recovery) -> list[click.Command]:
    return [_interrupted(recovery), _run(recovery)]


def _run(recovery: Recovery) -> click.Command:
    @click.command(context_settings={"allow_interspersed_args": False})
    @click.option("--max-restarts", type=click.IntRange(min=0), metavar="N", help="Start dsh again at most N times.")
    @click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- dsh ...")
    def run(max_restarts: int | None, command: tuple[str, ...]) -> None:
        """Keep `dsh web`, or a `dsh headless` job, going across crashes. Needs no `install`."""
        launcher, restarts = Launcher(recovery.home, command), Restarts(max_restarts)
        if launcher.app == "web":
            sys.exit(run_until_stopped(partial(keep_serving, launcher, restarts)))
        task = read_task(launcher.arguments, sys.stdin.buffer)
        sys.exit(run_until_stopped(HeadlessJob(recovery, launcher, restarts, task).run))

    return run


def _interrupted(recovery: Recovery) -> click.Command:
    @click.group()
    def interrupted() -> None:
        """Look at and continue the sessions that a crash or shutdown cut off."""

    @interrupted.command()
    @json_option
    def scan(as_json: bool) -> None:
        """Say which recent sessions would be continued, and why the others would not. Changes nothing."""
        scanner = recovery.instance(Scanner)
        mode = anyio.run(scanner.mode)
        if mode.state != "running":
            click.echo(printable(f"{NAME}: {mode.text}."), err=True)
        found = anyio.run(scanner.judge_recent, mode)
        rows = [(each.id, each.case.turn, each.verdict.decision, each.verdict.reason) for each in found]
        if as_json:
            print_json([dict(zip(("sessionId", "turn", "decision", "reason"), row, strict=True)) for row in rows])
        else:
            columns = ["Session", "Turn", "Decision", "Reason"]
            sessions = recovery.sessions
            print_table(
                columns,
                rows,
                empty="There are no recent sessions.",
                short_ids=sessions.short_ids,
                title_of=lambda name: sessions.title(sessions.get(name)),
            )

    @interrupted.command("continue")
    @click.argument("name", metavar="SESSION")
    @click.option("--force", is_flag=True, help="Continue even if it was handed over, or another plugin objects.")
    def continue_now(name: str, force: bool) -> None:
        """Continue a cut or failed session now. SESSION is an id, a unique start of one, or `last`."""
        session = recovery.sessions.resolve(name)
        scanner = recovery.instance(Scanner)
        case = anyio.run(partial(scanner.case, session.id, for_program=True))
        # A dsh that has a web session open is the very one to continue it.
        if (refusal := obstacle(case)) and not (session.preset and refusal.code == Why.HELD):
            raise cannot_continue(refusal)
        if not force:
            refuse_if_handed_over(case)
        if session.preset:
            terminal.ask(recovery, session, force=force)
            click.echo(printable(f"Continued {session.id}."))
            return
        job = HeadlessJob(recovery, Launcher(recovery.home, ["dsh", "headless"]), Restarts(None), Task())
        sys.exit(run_until_stopped(partial(job.take_up, session, force=force)))

    return interrupted
