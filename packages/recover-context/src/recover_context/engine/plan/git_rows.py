"""A move of git's state as the rows of a preview, each with the command that would do it by hand.

The user may paste a command much later, so git must refuse it once the old value has changed. Where git has no such
check, as for dropping a stash, giving up a merge or unstaging a file, there is no command.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import asdict, replace

from dsh_recovery_core import as_typed
from recover_context.engine.model.files import display
from recover_context.engine.model.git import BRANCHES, HEAD, TAGS, GitChange, GitState, Pair, added, dropped
from recover_context.engine.model.git_extras import CONFIG, HOOK, of_kind, title
from recover_context.engine.model.plans import GitItem, Passage
from recover_context.engine.model.reasons import GitReason
from recover_context.engine.plan.present import PresentGit

STASH = "refs/stash"
INDEX = "index"
_MAX_DESCRIBED = 50  # each ref's commits cost a git process or two

Steps = list[list[str]]  # git's arguments; each step runs only if the one before has succeeded


def rows(
    move: GitChange,
    present: PresentGit,
    reason: GitReason | None,
    left_at: Mapping[bytes, bytes],
    *,
    put_back: bool = False,
) -> list[GitItem]:
    """`left_at` holds the values at which the session left the refs. Whatever came after that is someone else's."""
    restorable = reason is None or reason.is_only_a_doubt
    repository = display(move.repository) or None
    found = []
    for row, steps in _rows(move, present, left_at):
        # Where git lacks the objects, some commands would fail and the rest would leave the repository worse off.
        by_hand = command_of(steps, repository) if steps and not put_back and reason is not GitReason.PRUNED else None
        row = replace(row, restorable=restorable, reason=reason, put_back=put_back)
        found.append(replace(row, repository=repository, command=by_hand))
    return found


def command_of(steps: Steps, repository: str | None = None) -> str:
    git = ["git", "-C", repository] if repository else ["git"]
    return " && ".join(as_typed(git + step) for step in steps)


def still_at(name: bytes, commit: bytes) -> list[str]:
    """A step that changes nothing, and fails if the ref has moved."""
    return ["update-ref", *map(display, (name, commit, commit))]


def index_follows(old: bytes, new: bytes) -> list[str]:
    """Unlike `git reset`, it keeps what the user has staged, and fails if that is in the way."""
    return ["read-tree", "-m", "-i", display(old), display(new)]


def _rows(move: GitChange, present: PresentGit, left_at: Mapping[bytes, bytes]) -> Iterator[tuple[GitItem, Steps]]:
    """In an order in which the commands can be run."""
    state, nobody_added = present.state(move.repository), True
    for name in sorted(move.refs, key=lambda name: (name.startswith(b"refs/") * 2 + (name == HEAD), name)):
        now, goal = move.refs[name]
        row, left = _row(display(name), display(now) or None, display(goal) or None), left_at.get(name, now)
        if len(move.refs) <= _MAX_DESCRIBED and _holds_commits(name, left, goal):
            passage = present.passage(move.repository, name, (left, goal)) or Passage()
            row = replace(row, **asdict(passage))
        if now in (left, b"") or not _holds_commits(name, now):
            yield row, _ref_steps(name, now, goal, state)
            continue
        nobody_added = False
        if row.brought_back:  # the restore has written those commits' files, and a rebase refuses to overwrite them
            yield row, []
        else:
            yield row, _sparing_steps(name, left, now, goal, present.passage(move.repository, name, (left, now)))
    if move.index:
        steps = _index_steps(move, state) if state and nobody_added else []
        yield replace(_row(INDEX, None, None), files=len(move.index)), steps
    yield from ((row, []) for row in _extra_rows(move))
    for each in reversed(dropped(move)):
        yield replace(_row(STASH, each.commit.decode(), None), message=display(each.message)), []
    for each in reversed(added(move)):
        row = replace(_row(STASH, None, each.commit.decode()), message=display(each.message))
        yield row, [["stash", "store", "-m", display(each.message), each.commit.decode()]]  # it replaces nothing


def _extra_rows(move: GitChange) -> Iterator[GitItem]:
    """No value is shown, and so no command either. `message` names a part of the config, or a hook."""
    groups: dict[tuple[str, bytes], list[Pair]] = {}
    for name, pair in sorted(of_kind(move.extras, CONFIG, HOOK).items()):
        if not any(other.startswith(name + b"/") for other in move.extras):  # a folder goes with its files
            groups.setdefault(("config" if name.startswith(CONFIG) else "hook", title(name)), []).append(pair)
    for (ref, name), pairs in groups.items():
        now, goal = ("set" if any(side) else None for side in zip(*pairs, strict=True))
        yield replace(_row(ref, now, goal), message=display(name))


def _row(ref: str, now: str | None, goal: str | None) -> GitItem:
    return GitItem(ref=ref, now=now, to=goal, restorable=False, put_back=False)


def _holds_commits(name: bytes, *values: bytes) -> bool:
    return (name == HEAD or name.startswith(BRANCHES)) and not any(each.startswith(BRANCHES) for each in values)


def _ref_steps(name: bytes, now: bytes, goal: bytes, state: GitState | None) -> Steps:
    ref, old, new = map(display, (name, now, goal))
    if name.startswith((BRANCHES, TAGS)):
        return [["update-ref", ref, new, old] if goal else ["update-ref", "-d", ref, old]]
    if name != HEAD or state is None:
        return []
    if goal.startswith(BRANCHES):
        return [still_at(HEAD, state.commit), ["symbolic-ref", ref, new]]
    return [["update-ref", "--no-deref", ref, new, display(state.commit)]]


def _index_steps(move: GitChange, state: GitState) -> Steps:
    """The index follows `HEAD` to where the commands for the refs have put it."""
    refs = state.refs | {name: goal for name, (_, goal) in move.refs.items()}
    head = refs.get(HEAD, b"")
    commit = refs.get(head) if head.startswith(BRANCHES) else head
    if not (commit and state.commit) or commit == state.commit:
        return []
    return [still_at(HEAD, commit), index_follows(state.commit, commit)]


def _sparing_steps(name: bytes, left: bytes, now: bytes, goal: bytes, since: Passage | None) -> Steps:
    """Moves the commits that were made on top of `left` onto `goal`. For anything else, no command is sure to spare."""
    if not (left and goal and _holds_commits(name, left, goal)) or since is None or since.taken_back:
        return []
    branch = [] if name == HEAD else [display(name.removeprefix(BRANCHES))]
    return [
        still_at(name, now),
        ["diff", "--cached", "--stat", "--exit-code"],  # an autostash would unstage these files
        ["rebase", "--autostash", "--rebase-merges", "--onto", display(goal), display(left), *branch],
    ]
