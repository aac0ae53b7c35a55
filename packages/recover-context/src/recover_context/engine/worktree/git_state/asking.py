"""Read-only questions about git's state. Each raises `GitFailed` if git cannot answer."""

import os
import re
from collections.abc import Collection, Container, Iterable

from recover_context.engine.model.git import BRANCHES, HEAD, INTENT_TO_ADD, TAGS, GitState, Pair, Stashed
from recover_context.engine.model.plans import GitCommit, Passage
from recover_context.engine.worktree.content import read_start
from recover_context.engine.worktree.git import LOWEST_VERSION, GitFailed, Repository, ask_git, git, version

_OPEN_BY_REF = {b"MERGE_HEAD": b"merge", b"CHERRY_PICK_HEAD": b"cherry-pick", b"REVERT_HEAD": b"revert"}
# git has no command that tells these. Its own shell prompt looks for the same files.
_OPEN_BY_FILE = {
    b"rebase-merge": b"rebase",
    b"rebase-apply/rebasing": b"rebase",
    b"rebase-apply/applying": b"am",
    b"BISECT_LOG": b"bisect",
}
_DIFFERENCE = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (\w+)\0([^\0]+)\0")
_ENTRY = re.compile(rb"(\S) (\d+ \w+ \d)\t([^\0]+)\0")
# The reflog messages of commands that only move a ref to a commit which exists already.
_ONLY_MOVED = re.compile(
    rb"(checkout|reset|clone|branch|fetch|initial pull|recover-context)\b"
    rb"|(merge|pull)[^:]*: fast-forward|(rebase|pull)[^:]*\((start|finish|abort)\)",
    re.IGNORECASE,
)
_REFLOG_LINES = 2000
_COMMITS_SHOWN = 5


def read_state(repository: Repository) -> GitState:
    if version() < LOWEST_VERSION:
        raise GitFailed("git is too old")
    top = repository.top
    named = resolve(top, [HEAD, b"refs/stash", *_OPEN_BY_REF])
    commit = named.get(HEAD, b"")
    only_here = {"GIT_CEILING_DIRECTORIES": os.fsdecode(os.path.dirname(top))}  # or a broken `.git` leads further up
    branch = git(top, "branch", "--show-current", variables=only_here).strip()
    head = BRANCHES + branch if branch else commit
    refs, elsewhere = {HEAD: head}, set()
    fields = "--format=%(refname)%00%(objectname)%00%(symref)%00%(if)%(worktreepath)%(then)used%(end)"
    for line in git(top, "for-each-ref", fields, BRANCHES, TAGS).splitlines():
        name, value, alias_of, checked_out = line.split(b"\0")
        if not alias_of:
            refs[name] = value
        if checked_out and name != head:
            elsewhere.add(name)
    left_open = [command for name, command in _OPEN_BY_REF.items() if name in named]
    left_open += [command for name, command in _OPEN_BY_FILE.items() if os.path.exists(repository.own + b"/" + name)]
    if next_step := read_start(repository.own + b"/sequencer/todo", 1):  # more commits are still to come
        left_open.append(b"revert" if next_step == b"r" else b"cherry-pick")
    refs |= dict.fromkeys(left_open, b"open")
    stash = _stash(top) if b"refs/stash" in named else []
    return GitState(refs, commit, stash, staged_against(top, commit), frozenset(elsewhere), place=place_of(repository))


def place_of(repository: Repository) -> bytes:
    """Relative if it is inside the working tree, so that the workspace can be moved."""
    return repository.common.removeprefix(repository.top)


def staged_against(top: bytes, commit: bytes) -> dict[bytes, Pair]:
    """The paths where the index differs from `commit`, with the entry of each.

    A commit and these differences describe the whole index. `git write-tree` would too, but it writes objects.
    """
    tree = commit or git(top, "hash-object", "-t", "tree", "--stdin").strip()
    compare = ("diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none", tree)
    staged, unmerged, may_be_intents = {}, set(), False
    for found in _DIFFERENCE.finditer(git(top, *compare, "--")):
        old_mode, new_mode, old, new, status, path = found.groups()
        staged[path] = (_entry(old_mode, old), _entry(new_mode, new))
        may_be_intents |= new.startswith((b"e69de29bb2d1", b"473a0f4c3be8"))  # the empty file, by SHA-1 and SHA-256
        if status == b"U":
            unmerged.add(path)
    if may_be_intents:
        hidden = git(top, *compare, "--ita-invisible-in-index", "--")
        real = {found[6] for found in _DIFFERENCE.finditer(hidden) if found[5] != b"D"}
        staged |= {path: (old, INTENT_TO_ADD) for path, (old, new) in staged.items() if new and path not in real}
    if unmerged:
        staged |= {path: (staged[path][0], stages) for path, stages in _entries(top, unmerged).items()}
    return staged


def index_entries(top: bytes, state: GitState, paths: Collection[bytes]) -> dict[bytes, bytes]:
    """What the index holds now for each of `paths` that it has."""
    found = _entries(top, paths) if paths else {}
    return found | {path: new for path, (_, new) in state.staged.items() if new == INTENT_TO_ADD and path in paths}


def is_sparse(top: bytes, index: dict[bytes, Pair]) -> bool:
    """Whether git hides one of these paths from `git status`, or might. Rewriting its entry would bring it to light."""
    if not index:
        return False
    if any(found[1] not in b"HM" and found[3] in index for found in _listing(top)):
        return True
    adds = any(not before for before, _ in index.values())
    return adds and ask_git(top, "config", "--bool", "core.sparseCheckout") == b"true\n"


def commits_made(top: bytes, moved: dict[bytes, bytes], known: Iterable[bytes]) -> list[bytes]:
    """The commits that the refs in `moved` have gained over `known`, without those that were fetched."""
    walk = [*moved.values(), *(b"^" + commit for commit in known)]
    gained = git(top, "rev-list", "--ignore-missing", "--stdin", feed=_lines(walk)).split()
    if not gained:
        return []
    log = ("log", "--walk-reflogs", f"--max-count={_REFLOG_LINES}", "--format=%H %gs", "--stdin")
    entries = [line.partition(b" ")[::2] for line in git(top, *log, feed=_lines(moved)).splitlines()]
    if {commit for commit, _ in entries}.isdisjoint(gained):  # there is no reflog to tell them apart
        return gained
    made = {commit for commit, message in entries if not _ONLY_MOVED.match(message)}
    return [commit for commit in gained if commit in made]


def subjects(top: bytes, commits: Collection[bytes]) -> list[str]:
    listed = git(top, "rev-list", "--no-walk", "--format=%s", "--stdin", feed=_lines(commits))
    return [line.decode(errors="replace") for line in listed.splitlines() if not line.startswith(b"commit ")]


def still_has(top: bytes, objects: Collection[bytes]) -> bool:
    """Whether git has all of `objects`, and everything that they refer to."""
    try:
        git(top, "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all", feed=_lines(objects))
    except GitFailed:
        return False
    return True


def passage(top: bytes, name: bytes, old: bytes, new: bytes) -> Passage:
    """For the ref `name`. If it comes or goes, the commits are those that no other branch has."""
    others = (b"--exclude=" + name.removeprefix(BRANCHES), b"--branches")
    lost, newest_lost = _commits(top, old, [new] if new else others, taken_back=True)
    gained, newest_gained = _commits(top, new, [old] if old else others, taken_back=False)
    return Passage(lost, gained, (*newest_lost, *newest_gained))


def _commits(top: bytes, tip: bytes, known: Iterable[bytes], *, taken_back: bool) -> tuple[int, list[GitCommit]]:
    if not tip:
        return 0, []
    walk = (tip, b"--not", *known, b"--")
    log = git(top, "log", "-z", f"--max-count={_COMMITS_SHOWN}", "--format=%H%x00%s%x00%an", *walk)
    fields = log.decode(errors="replace").split("\0")
    found = [GitCommit(fields[n], fields[n + 1], fields[n + 2], taken_back) for n in range(0, len(fields) - 2, 3)]
    return len(found) if len(found) < _COMMITS_SHOWN else int(git(top, "rev-list", "--count", *walk)), found


def stashed_paths(top: bytes, stash: bytes) -> list[bytes]:
    """The files that a stash holds, tracked or not."""
    names = ("-r", "-z", "--name-only")
    listed = git(top, "diff-tree", *names, "--no-renames", stash + b"^", stash)
    if resolve(top, [stash + b"^3"]):
        listed += git(top, "ls-tree", *names, stash + b"^3")
    return listed.split(b"\0")[:-1]


def config(top: bytes, *source: str) -> dict[bytes, list[bytes]]:
    """The values of each key. They can hold credentials."""
    found: dict[bytes, list[bytes]] = {}
    for entry in git(top, "config", *source, "--list", "-z").split(b"\0")[:-1]:
        key, has_value, value = entry.partition(b"\n")
        found.setdefault(key, []).append(value if has_value else b"true")
    return found


def is_shared(repository: Repository) -> bool:
    """Whether jj, which keeps its own record of the refs, works here too; or links lead to another repository's."""
    names = (b"HEAD", b"packed-refs", b"refs", b"refs/heads", b"logs", b"logs/refs", b"reftable", b"config")
    linked = any(os.path.islink(repository.common + b"/" + name) for name in names)
    return linked or repository.own_prefix.startswith(b"../") or os.path.isdir(repository.top + b"/.jj")


def resolve(top: bytes, names: Collection[bytes]) -> dict[bytes, bytes]:
    """The object id of each of `names` that exists."""
    answers = git(top, "cat-file", "--batch-check=%(objectname) %(objecttype)", feed=_lines(names)).splitlines()
    found = zip(names, map(bytes.split, answers), strict=True)
    return {name: answer[0] for name, answer in found if answer[-1] not in (b"missing", b"ambiguous")}


def _stash(top: bytes) -> list[Stashed]:
    log = git(top, "log", "--walk-reflogs", "--format=%H %ct %gs", "refs/stash", "--")
    lines = (line.split(b" ", 2) for line in log.split(b"\n")[:-1])
    return [Stashed(commit, message, int(at)) for commit, at, message in lines]


def _listing(top: bytes) -> Iterable[re.Match[bytes]]:
    return _ENTRY.finditer(git(top, "ls-files", "--stage", "-v", "-z"))


def _entries(top: bytes, paths: Container[bytes]) -> dict[bytes, bytes]:
    entries: dict[bytes, bytes] = {}
    for _, entry, path in map(re.Match.groups, _listing(top)):
        if path in paths:
            entries[path] = entries[path] + b"\n" + entry if path in entries else entry
    return entries


def _entry(mode: bytes, name: bytes) -> bytes:
    return b"%s %s 0" % (mode, name) if int(mode) else b""


def _lines(values: Iterable[bytes]) -> bytes:
    return b"".join(value + b"\n" for value in values)
