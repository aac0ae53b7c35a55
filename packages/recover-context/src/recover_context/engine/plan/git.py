"""Decides what putting git's state back would do, and whether it may be done."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from recover_context.engine.model.files import parents
from recover_context.engine.model.git import (
    BRANCHES,
    HEAD,
    TAGS,
    GitChange,
    GitState,
    Values,
    is_open_command,
    position,
    reverse,
    reverse_as_recorded,
)
from recover_context.engine.model.git_extras import CONFIG, HOOK, OPEN, ExtraChanges, is_saved, of_kind
from recover_context.engine.model.reasons import GitReason
from recover_context.engine.model.targets import GitChoice


def not_reversed(changes: Mapping[int, GitChange]) -> dict[int, GitChange]:
    """`changes`, by changeset, without those that an operation has taken back."""
    cancelled: set[int] = set()
    for number in sorted(changes, reverse=True):
        if number not in cancelled:
            cancelled.update(changes[number].reverses)
    return {number: change for number, change in changes.items() if number not in cancelled}


def can_be_put_back(name: bytes) -> bool:
    return not name.startswith(TAGS)


def restorable_part(change: GitChange) -> GitChange:
    refs = {name: pair for name, pair in change.refs.items() if can_be_put_back(name) and name not in change.elsewhere}
    return replace(change, refs=refs)


def only_reported(changes: Sequence[GitChange], now: GitState) -> Iterator[tuple[GitChange, GitReason]]:
    """The moves that would take back the rest of `changes`, which we never make, each with the reason."""
    if changes[0].repository:
        index = {path: pair for path, pair in reverse_as_recorded(changes).index.items() if path in now.staged}
        move = reverse([replace(each, index={}) for each in changes], now, {}, {})
        yield replace(move, repository=changes[0].repository, index=index), GitReason.NESTED
        return
    elsewhere = {name for each in changes for name in each.elsewhere}
    refs = reverse([replace(each, index={}) for each in changes], now, {}, {}).refs
    groups = {
        GitReason.TAG: [name for name in refs if name.startswith(TAGS)],
        GitReason.OTHER_WORKTREE: [name for name in refs if name in elsewhere],
    }
    for reason, names in groups.items():
        yield GitChange(start=position(now), refs={name: refs[name] for name in names}), reason


def goes_back(objection: GitReason | None, wanted: GitChoice) -> bool:
    if objection is None:
        return bool(wanted)
    return wanted is True and objection.is_only_a_doubt


def left_at(changes: Sequence[GitChange]) -> dict[bytes, bytes]:
    """The value at which `changes` left each ref."""
    return {name: after for each in changes for name, (_, after) in each.refs.items()}


def moves_head(move: GitChange) -> bool:
    """Whether `move` checks out another branch or commit."""
    return HEAD in move.refs or move.start[0] in move.refs


def command_stays_open(changes: Sequence[GitChange], move: GitChange, now: GitState, extras: Values) -> bool:
    """Whether a merge or the like is open now, or was before `changes`, and `move` does not put that back whole."""
    at_first = {name: before for each in reversed(changes) for name, (before, _) in each.refs.items()}
    commands = {name for name, value in (*now.refs.items(), *at_first.items()) if value and is_open_command(name)}
    if not commands:
        return False
    removed = tuple(name + b"/" for name, (_, goal) in of_kind(move.extras, OPEN).items() if not goal)
    gone_on = any(name.startswith(removed) and name not in move.extras for name in extras)
    is_recorded = b"bisect" not in commands and of_kind(move.extras, OPEN)
    return not is_recorded or gone_on or bool(of_kind(_left_over(changes, move, extras), OPEN))


def extras_left(changes: Sequence[GitChange], move: GitChange, extras: Values) -> Iterator[tuple[GitChange, GitReason]]:
    """The changes to the config and the hooks that `move` does not take back, each with the reason."""
    left = of_kind(_left_over(changes, move, extras), CONFIG, HOOK)
    for reason, saved in ((GitReason.MOVED_SINCE, True), (GitReason.NOT_SAVED, False)):
        yield (
            GitChange(start=move.start, extras={name: pair for name, pair in left.items() if is_saved(pair) == saved}),
            reason,
        )


def _left_over(changes: Sequence[GitChange], move: GitChange, extras: Values) -> ExtraChanges:
    at_first = {name: before for each in reversed(changes) for name, (before, _) in each.extras.items()}
    result = {name: move.extras[name][1] if name in move.extras else extras.get(name, b"") for name in at_first}
    return {name: (result[name], goal) for name, goal in at_first.items() if result[name] != goal}


def moved_since(changes: Sequence[GitChange], move: GitChange, now: GitState) -> bool:
    """Whether someone else has moved a ref that `move` depends on, between `changes` or after them."""
    values = dict(now.refs)
    for change in reversed(changes):
        for name, (before, after) in change.refs.items():
            if name in move.refs and values.get(name, b"") != after:
                return True
            values[name] = before
    goals = {name: goal for name, (_, goal) in move.refs.items()}
    result = {name: value for name, value in (now.refs | goals).items() if value}
    if any(folder in result for name in result for folder in parents(name)):  # git cannot have both `a` and `a/b`
        return True
    # The index and the files only make sense on top of the commit that was checked out at the time.
    head = result[HEAD]
    if not (move.index or HEAD in move.refs or head in move.refs):
        return False
    starts = (each.start for each in changes if each.index or HEAD in each.refs or each.start[0] in each.refs)
    return next(starts, None) != (head, result.get(head, b"") if head.startswith(BRANCHES) else head)
