"""git's state, and changes to it. Refs, object ids and paths are bytes, and an empty value means that there is none.

A *move* is a `GitChange` from the state as it is now to the state that is wanted.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from recover_context.engine.model.git_extras import ExtraChanges, autostash, is_saved, needed_commits

Pair = tuple[bytes, bytes]
"""A value before and after a change."""

Values = Mapping[bytes, bytes]

HEAD = b"HEAD"
BRANCHES = b"refs/heads/"
TAGS = b"refs/tags/"
INTENT_TO_ADD = b"intent-to-add"
"""An index entry that `git add -N` made. Any other is `<mode> <object id> <stage>`, with a line for each stage."""


class Stashed(Struct, frozen=True, array_like=True):
    commit: bytes
    message: bytes
    at: int


class GitState(Struct, frozen=True):
    """`refs` holds the branches, the tags, `HEAD` (a branch or a commit), and the names of commands left open."""

    refs: dict[bytes, bytes]
    commit: bytes  # the one that is checked out
    stash: list[Stashed]  # newest first
    staged: dict[bytes, Pair]  # where the index differs from `commit`: the commit's entry, and the index's
    elsewhere: frozenset[bytes]  # the branches that other worktrees have checked out
    fingerprints: dict[bytes, bytes] = {}  # of the extras, which `git_extras.py` describes
    place: bytes = b""  # where git's own folder is. The agent can point `.git` at another repository.


class GitChange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What changed in one repository. It belongs to a changeset, which gives its author."""

    repository: bytes = b""  # the folder of a nested repository; empty for the workspace's own
    start: Pair  # `HEAD`, and its commit, before the change
    refs: dict[bytes, Pair] = {}
    index: dict[bytes, Pair] = {}
    stash_before: list[Stashed] = []  # both are empty unless the stash changed
    stash_after: list[Stashed] = []
    stashed_paths: dict[bytes, list[bytes]] = {}  # the workspace paths in each stash that came or went; `.` if unknown
    made: list[bytes] = []  # the commits that were made here, rather than fetched
    elsewhere: frozenset[bytes] = frozenset()  # those of `refs` that moved in another worktree
    sure: bool = False  # the author's command can make this change. Before version 3, that was not recorded.
    extras: ExtraChanges = {}
    place: bytes = b""  # that of the state; only with `extras`
    pushed: list[bytes] = []  # commits that a command sent to a place which no remote-tracking branch follows
    reverses: tuple[int, ...] = ()  # the changesets whose change to git it takes back

    def __bool__(self) -> bool:
        return bool(self.refs or self.index or self.extras or self.stash_before or self.stash_after)


def difference(old: GitState, new: GitState, staged: Mapping[bytes, Pair]) -> GitChange:
    """What changed between two states. `staged` compares the new index with the *old* commit."""
    values = ((name, old.refs.get(name, b""), new.refs.get(name, b"")) for name in old.refs | new.refs)
    refs = {name: (before, after) for name, before, after in values if before != after}
    index = {path: pair for path, pair in staged.items() if path not in old.staged}
    for path, (committed, before) in old.staged.items():
        if before != (after := staged[path][1] if path in staged else committed):
            index[path] = (before, after)
    change = GitChange(start=position(old), refs=refs, index=index)
    change = replace(change, elsewhere=old.elsewhere & new.elsewhere & frozenset(refs))
    return change if old.stash == new.stash else replace(change, stash_before=old.stash, stash_after=new.stash)


def reverse(changes: Sequence[GitChange], now: GitState, entries: Values, extras: Values) -> GitChange:
    """The move that takes `changes` back. `entries` is the index as it is now, for the paths that they touched.

    What someone else has staged, stashed or set since then stays.
    Refs go back whoever has moved them: see `moved_since`.
    """
    goals: dict[bytes, bytes] = {}
    others_moved: set[bytes] = set()
    stash = now.stash
    for change in reversed(changes):
        # Going back past a move by someone else would drop their commits, so the ref stops there.
        others_moved.update(name for name, (_, after) in change.refs.items() if goals.get(name, after) != after)
        goals |= {name: before for name, (before, _) in change.refs.items() if name not in others_moved}
        stash = _stash_without(change, stash)
    move = GitChange(
        start=position(now),
        made=[commit for change in changes for commit in change.made],
        sure=True,  # nobody else can be the author of a restore
        refs={name: (now.refs.get(name, b""), goal) for name, goal in goals.items() if now.refs.get(name, b"") != goal},
        index=_taken_back([each.index for each in changes], entries),
        extras={
            name: pair
            for name, pair in _taken_back([each.extras for each in changes], extras).items()
            if is_saved(pair)
        },
        place=b"\0".join(sorted({each.place for each in changes if each.extras})),
    )
    stashed_paths = {commit: paths for change in changes for commit, paths in change.stashed_paths.items()}
    return with_stash(replace(move, stashed_paths=stashed_paths), now.stash, stash)


def _taken_back(changes: Sequence[Mapping[bytes, Pair]], now: Values) -> dict[bytes, Pair]:
    """Each value goes back for as long as it is the one that a change left."""
    goals: dict[bytes, bytes] = {}
    for change in reversed(changes):
        for name, (before, after) in change.items():
            if goals.get(name, now.get(name, b"")) == after:
                goals[name] = before
    return {name: (now.get(name, b""), goal) for name, goal in goals.items() if now.get(name, b"") != goal}


def reverse_as_recorded(changes: Sequence[GitChange]) -> GitChange:
    """As `reverse`, for when git is not asked: it supposes that nothing has happened since `changes`."""
    refs = {HEAD: changes[-1].start[0]} | {name: new for each in changes for name, (_, new) in each.refs.items()}
    entries = {path: new for each in changes for path, (_, new) in each.index.items()}
    extras = {name: new for each in changes for name, (_, new) in each.extras.items()}
    stashes = [each.stash_after for each in changes if changes_stash(each)]
    return reverse(changes, GitState(refs, b"", stashes[-1] if stashes else [], {}, frozenset()), entries, extras)


def still_applies(move: GitChange, now: GitState, entries: Values, extras: Values) -> bool:
    """Whether everything that `move` starts from is still so."""
    return (
        move.start == position(now)
        and all(now.refs.get(name, b"") == before for name, (before, _) in move.refs.items())
        and all(entries.get(path, b"") == before for path, (before, _) in move.index.items())
        and all(extras.get(name, b"") == before for name, (before, _) in move.extras.items())
        and not (changes_stash(move) and move.stash_before != now.stash)
        and not checked_out_elsewhere(move, now)
    )


def checked_out_elsewhere(move: GitChange, now: GitState) -> bool:
    return not now.elsewhere.isdisjoint([*move.refs, *move.refs.get(HEAD, ())])


def roll_back(move: GitChange, now: GitState, entries: Values, extras: Values) -> GitChange:
    """The move that takes back as much of `move` as was written. A ref that someone has moved since stays."""
    back = reverse([move], now, entries, extras)
    if changes_stash(move) and not changes_stash(back):  # its ref may be written, and its log not yet
        back = replace(back, stash_before=now.stash, stash_after=now.stash)
    return replace(back, refs={name: pair for name, pair in back.refs.items() if pair[0] == move.refs[name][1]})


def with_stash(move: GitChange, now: list[Stashed], goal: list[Stashed]) -> GitChange:
    return replace(move, stash_before=now if now != goal else [], stash_after=goal if now != goal else [])


def changes_stash(change: GitChange) -> bool:
    return change.stash_before != change.stash_after


def added(change: GitChange) -> list[Stashed]:
    return [each for each in change.stash_after if each not in change.stash_before]


def dropped(change: GitChange) -> list[Stashed]:
    return [each for each in change.stash_before if each not in change.stash_after]


def work_added(change: GitChange) -> list[bytes]:
    """The commits of stashed work that `change` adds. A merge or rebase keeps its autostash outside the stash."""
    return [*(each.commit for each in added(change)), *filter(None, autostash(change.extras)[1:])]


def work_dropped(change: GitChange) -> list[bytes]:
    return [*(each.commit for each in dropped(change)), *filter(None, autostash(change.extras)[:1])]


def is_open_command(name: bytes) -> bool:
    """Whether this name in `refs` is that of a merge or the like."""
    return name != HEAD and not name.startswith(b"refs/")


def needed_objects(move: GitChange) -> set[bytes]:
    """The commits and file contents that git must still have."""
    goals = (goal for name, (_, goal) in move.refs.items() if not is_open_command(name))
    commits = {goal for goal in goals if goal and not goal.startswith(BRANCHES)} | needed_commits(move.extras)
    stages = (stage for _, goal in move.index.values() if goal != INTENT_TO_ADD for stage in goal.splitlines())
    contents = {stage.split()[1] for stage in stages if not stage.startswith(_SUBMODULE)}
    return commits | contents | {each.commit for each in added(move)}


_SUBMODULE = b"160000 "


def _stash_without(change: GitChange, stash: list[Stashed]) -> list[Stashed]:
    before, after = change.stash_before, change.stash_after
    others = [each for each in stash if each not in before and each not in after]
    return others + [each for each in before if each in stash or each not in after]


def position(state: GitState) -> Pair:
    return state.refs[HEAD], state.commit
