"""Works out which rows the user's `include` and `exclude` name."""

from collections.abc import Collection
from typing import Literal

from recover_context.engine.model.files import display, parents, tidy
from recover_context.engine.model.targets import Choices
from recover_context.engine.plan.verdicts import Verdict

Tick = Literal["include", "keep", "exclude", "leave"]
"""`keep` settles a conflict, if the row has one, and `exclude` also unticks a change. `leave` is for a row below an
excluded folder: it answers nothing, and the row is not touched at all."""


def ticks_of(verdicts: Collection[Verdict], choices: Choices) -> dict[bytes, Tick]:
    """The most specific name decides. Excluding a folder covers all below it. So does including one, unless the folder
    has a row of its own and is named without a `/`: that includes just the folder.
    """
    if not (choices.include or choices.exclude):
        return {}
    rows = {display(verdict.row) for verdict in verdicts}
    wide = (name for name in choices.include if name.endswith("/") or tidy(name) not in rows)
    exact = _all(choices.include, "include") | _all(choices.exclude, "exclude")
    below = _all(list(wide), "include") | _all(choices.exclude, "leave")
    ticks: dict[bytes, Tick] = {}
    for verdict in verdicts:
        path = verdict.move.path
        named = [
            exact.get(display(path)),
            exact.get(display(verdict.row)),
            *map(below.get, map(display, parents(path))),
        ]
        tick = next(filter(None, named), None)
        if tick and ticks.get(verdict.row, "include") == "include":  # to exclude part of a unit excludes it all
            ticks[verdict.row] = tick
    return ticks


def _all(names: Collection[str], tick: Tick) -> dict[str, Tick]:
    return dict.fromkeys(map(tidy, names), tick)
