"""Finds the test runs that were made on other code, while git had put the work aside. No IO."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from dsh_recovery_core import read_command

Moment = tuple[int, int]  # when a script ended, and a position among its parts


class Move(NamedTuple):
    moment: Moment
    kind: Literal["stash", "unstash", "switch"]


def moves_in(script: str, shell: str, ended_at: int) -> list[Move]:
    if not any(verb in script for verb in ("stash", "checkout", "switch")):  # parsing is slow
        return []
    moves = []
    for position, part in enumerate(read_command(script, shell=shell).parts):
        words = set(part.layers[-1]) if part.git_rewrites_tree and part.layers else set()
        if "stash" in words:
            moves.append(Move((ended_at, position), "unstash" if words & {"pop", "apply"} else "stash"))
        elif words & {"checkout", "switch"}:
            moves.append(Move((ended_at, position), "switch"))
    return moves


def is_on_detour(moment: Moment, moves: Iterable[Move]) -> bool:
    """Whether it lies between a stash and its return, or between two changes of branch in one script."""
    ordered = sorted(moves)
    stashes = [move for move in ordered if move.kind != "switch"]
    before = [move.kind for move in stashes if move.moment < moment]
    after = [move.kind for move in stashes if move.moment > moment]
    sides = {move.moment < moment for move in ordered if move.kind == "switch" and move.moment[0] == moment[0]}
    return before[-1:] + after[:1] == ["stash", "unstash"] or len(sides) == 2
