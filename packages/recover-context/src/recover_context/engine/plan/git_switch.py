"""What a switch adds to git's part: it passes over the attempts in between, and says how to get what it cannot give."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from recover_context.engine.model.files import display
from recover_context.engine.model.git import BRANCHES, HEAD, GitChange, GitState, changes_stash
from recover_context.engine.model.plans import GitItem
from recover_context.engine.model.reasons import GitReason
from recover_context.engine.plan import git
from recover_context.engine.plan.git_rows import command_of, index_follows, rows, still_at
from recover_context.engine.plan.present import PresentGit


def without_round_trips(changes: Mapping[int, GitChange]) -> dict[int, GitChange]:
    """Work that a restore has taken back whole needs nothing more, even if the user has committed since."""
    rest = dict(changes)
    for number in sorted(changes, reverse=True):
        trip = sorted({number, *changes[number].reverses})
        if trip[1:] and rest.keys() >= {*trip}:
            members = [git.restorable_part(changes[each]) for each in trip]
            if _found_at(members) == git.left_at(members) and not any(map(changes_stash, members)):
                rest = {key: each for key, each in rest.items() if key not in trip}
    return rest


def explained(
    found: list[GitItem], changes: Sequence[GitChange], move: GitChange, now: GitState, present: PresentGit
) -> list[GitItem]:
    """`found` are the rows of `move`, which takes `changes` back."""
    branch = move.start[0]
    command = _clearing_command(changes, move, now)
    if command and any(row.reason is GitReason.MOVED_SINCE for row in found):
        found = [replace(row, command=None, first=command if row.ref == display(branch) else None) for row in found]
    return [*found, *_out_of_reach(changes, move, now, present)]


def _clearing_command(changes: Sequence[GitChange], move: GitChange, now: GitState) -> str | None:
    """Turns the user's newest commits back into edits, if only they are in the way. A new branch keeps them."""
    branch = move.start[0]
    tip, left = now.refs.get(branch), git.left_at(changes).get(branch)
    if not (branch.startswith(BRANCHES) and branch in move.refs and tip and left) or tip == left:
        return None
    if git.moved_since(changes, move, replace(now, refs=now.refs | {branch: left})):
        return None
    keep = ["branch", f"mine-{display(tip)[:7]}"]
    go_back = ["update-ref", *map(display, (branch, left, tip))]
    return command_of([still_at(HEAD, tip), index_follows(tip, left), keep, go_back])


def _out_of_reach(
    changes: Sequence[GitChange], move: GitChange, now: GitState, present: PresentGit
) -> Iterator[GitItem]:
    """`move` stops at a commit of the user's. These rows name the attempt's own commits that lie beyond it."""
    for name, goal in _found_at(changes).items():
        reached = move.refs[name][1] if name in move.refs else now.refs.get(name, b"")
        if name.startswith(BRANCHES) and goal and goal != reached:
            [row] = rows(GitChange(start=move.start, refs={name: (reached, goal)}), present, GitReason.MOVED_SINCE, {})
            if row.brought_back:
                commits = tuple(each for each in row.commits if not each.taken_back)
                yield replace(row, taken_back=0, commits=commits, command=None)


def _found_at(changes: Sequence[GitChange]) -> dict[bytes, bytes]:
    return {name: before for each in reversed(changes) for name, (before, _) in each.refs.items()}
