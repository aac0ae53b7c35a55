"""A move of git's state as the rows of a preview, each with the command that would do it by hand."""

import shlex
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from recover_context.engine.model.files import display
from recover_context.engine.model.git import BRANCHES, HEAD, TAGS, GitChange, added, dropped
from recover_context.engine.model.plans import GitItem
from recover_context.engine.model.reasons import GitReason

STASH = "refs/stash"
INDEX = "index"


def rows(
    move: GitChange, distances: Mapping[bytes, tuple[int, int]], reason: GitReason | None, *, put_back: bool = False
) -> list[GitItem]:
    """`distances` holds the number of commits that a ref would lose and gain."""
    restorable = reason is None or reason.is_only_a_doubt
    repository = display(move.repository) or None
    git = ["git", "-C", repository] if repository else ["git"]
    found = []
    for row, command in _rows(move, distances):
        # Where git lacks the objects, some commands would fail and the rest would leave the repository worse off.
        by_hand = None if put_back or reason is GitReason.PRUNED else shlex.join(git + command)
        row = replace(row, restorable=restorable, reason=reason, put_back=put_back)
        found.append(replace(row, repository=repository, command=by_hand))
    return found


def _rows(move: GitChange, distances: Mapping[bytes, tuple[int, int]]) -> Iterator[tuple[GitItem, list[str]]]:
    """In an order in which the commands can be run."""
    for name in sorted(move.refs, key=lambda name: (name.startswith(b"refs/") + (name == HEAD) * 2, name)):
        now, goal = (display(value) or None for value in move.refs[name])
        lost, gained = distances.get(name, (0, 0))
        row = _row(display(name), now, goal)
        yield replace(row, taken_back=lost, brought_back=gained), _ref_command(name, goal)
    if move.index:
        yield replace(_row(INDEX, None, None), files=len(move.index)), ["reset"]
    for each in reversed(dropped(move)):
        row = replace(_row(STASH, each.commit.decode(), None), message=display(each.message))
        yield row, ["stash", "drop", f"stash@{{{move.stash_before.index(each)}}}"]
    for each in reversed(added(move)):
        row = replace(_row(STASH, None, each.commit.decode()), message=display(each.message))
        yield row, ["stash", "store", "-m", display(each.message), each.commit.decode()]


def _row(ref: str, now: str | None, goal: str | None) -> GitItem:
    return GitItem(ref=ref, now=now, to=goal, restorable=False, put_back=False)


def _ref_command(name: bytes, goal: str | None) -> list[str]:
    ref = display(name)
    if name == HEAD and goal:
        on_branch = goal.startswith(BRANCHES.decode())
        return ["symbolic-ref", ref, goal] if on_branch else ["update-ref", "--no-deref", ref, goal]
    if name.startswith((BRANCHES, TAGS)):
        return ["update-ref", ref, goal] if goal else ["update-ref", "-d", ref]
    return [ref, "reset" if ref == "bisect" else "--abort"]
