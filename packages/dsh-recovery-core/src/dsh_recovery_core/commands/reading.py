"""Reads a command once, for every plugin."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from dsh_recovery_core.commands.values import GitPart, Part, Reading
from dsh_recovery_core.commands.words import MARKS, START, UNKNOWN, Unreadable, join, plain, public

if TYPE_CHECKING:
    from dsh_recovery_core.commands.walk import Place, Script, Step

MAX_LENGTH = 1 << 18


@lru_cache(maxsize=64)
def read_command(text: str, *, shell: str = "bash") -> Reading:
    """What a command of `bash` or `pwsh` does, by its text alone. In any doubt, it may write anything."""
    if shell not in ("bash", "pwsh") or len(text) > MAX_LENGTH or MARKS.search(text):
        return Reading()
    from dsh_recovery_core.commands.walk import Place, Script  # with the table of programs, once there is a command

    script = Script(_walk)
    try:
        _walk(script, text, shell, join(START, "."), Place())
    except Unreadable:
        return Reading()
    effects = [step.effect for step in script.steps]
    slow = [(at, step.until) for at, step in enumerate(script.steps) if step.effect.slow]
    parts = [_part(step, at, slow) for at, step in enumerate(script.steps)]
    marks = {mark for effect in effects for mark in effect.marks}
    running = [
        part.folder for part in parts if part.folder and part.layers and part.layers[0][0] not in ("cd", "set-location")
    ]
    return Reading(
        only_reads=all(part.only_reads for part in parts),
        complete=all(part.complete for part in parts),
        writes=tuple(dict.fromkeys(write for part in parts for write in part.writes)),
        git_moves=frozenset(cast(GitPart, moved) for effect in effects for moved in effect.moves),
        git_rewrites_tree="tree" in marks,
        commits_elsewhere="commits" in marks,
        unshelves="unshelves" in marks,
        makes_links="links" in marks,
        folders=tuple(dict.fromkeys(running)) or (".",),
        parts=tuple(parts),
    )


def _walk(script: "Script", text: str, shell: str, folder: str, place: "Place") -> None:
    if shell == "bash":
        from dsh_recovery_core.commands.bash import BashWalk

        BashWalk(script, text, folder).read(place)
    else:
        from dsh_recovery_core.commands.powershell import PowerShellWalk

        PowerShellWalk(script, text, folder).read(place)


def _part(step: "Step", at: int, slow: list[tuple[int, int]]) -> Part:
    """`slow` has the first and last place of each step that can take long."""
    effect = step.effect
    is_brief = bool(slow and effect.writes) and not any(first <= step.until and at <= last for first, last in slow)
    early, late = is_brief and step.until < slow[0][0], is_brief and step.until > slow[0][0]
    return Part(
        text=step.text,
        layers=tuple(tuple(map(plain, words)) for words in effect.layers),
        folder=None if UNKNOWN in effect.folder else public(effect.folder),
        proven=step.place.proven,
        filtered=step.place.filtered,
        repeats=step.place.repeats,
        only_reads=effect.only_reads,
        complete=effect.complete,
        writes=tuple(replace(write, early=early, late=late) for write in effect.writes),
        git_rewrites_tree="tree" in effect.marks,
    )
