"""Reads a repository's extras, which `model/git_extras.py` describes, and says in which files they are."""

import os
import re
from collections.abc import Iterator
from stat import S_ISREG

from recover_context.config import MIB
from recover_context.engine.model.git import GitChange
from recover_context.engine.model.git_extras import CONFIG, HOOK, OPEN, REMOTE, UNSAVED, ExtraChanges, Extras
from recover_context.engine.worktree.git import Repository, git
from recover_context.engine.worktree.git_state import asking, files
from recover_context.engine.worktree.git_state.files import File
from recover_context.engine.worktree.stamps import stamp

# git has no command that only forgets, or only remembers, an open command. These are always plain files.
_OPEN_FILES = b"MERGE_HEAD MERGE_MODE MERGE_MSG MERGE_RR rebase-merge rebase-apply sequencer".split()
OPEN_REFS = (b"CHERRY_PICK_HEAD", b"REVERT_HEAD", b"REBASE_HEAD", b"MERGE_AUTOSTASH")
# These say how the repository is stored. To put one back without its data would break the repository.
_LAYOUT = re.compile(
    rb"extensions\..*|core\.(repositoryformatversion|sparsecheckout.*)|index\.sparse"
    rb"|remote\..*\.(promisor|partialclonefilter)"
)
_MAX_SIZE = MIB


def read(repository: Repository) -> Extras:
    """Raises `GitFailed` or `OSError`."""
    top, root = repository.top, repository.common
    settings = asking.config(top, "--local")
    found = {
        CONFIG + key: b"".join(value + b"\0" for value in values)
        for key, values in settings.items()
        if not _LAYOUT.fullmatch(key)
    }
    for name, path, stat in in_files(repository):
        if stat.st_size > _MAX_SIZE and S_ISREG(stat.st_mode):
            found[name] = UNSAVED + stamp(stat)
        else:
            found[name] = b"%o\0%s" % files.read(root, path, stat)
    found |= {OPEN + name: commit for name, commit in asking.resolve(top, OPEN_REFS).items()}
    fields = "--format=%(refname) %(if)%(symref)%(then)%(symref)%(else)%(objectname)%(end)"
    remotes = git(top, "for-each-ref", fields, "refs/remotes/", "refs/rewritten/").splitlines()
    for name, value in map(bytes.split, remotes):
        found[(REMOTE if name.startswith(b"refs/remotes/") else OPEN) + name] = value
    return found


def in_files(repository: Repository) -> Iterator[tuple[bytes, bytes, os.stat_result]]:
    """The name of each extra that is a file, and its path in the common folder."""
    own = repository.own_prefix
    for path, stat in files.walk(repository.common, [b"hooks"]):
        if not path.endswith(b".sample"):
            yield HOOK + path, path, stat
    for path, stat in files.walk(repository.common, [own + name for name in _OPEN_FILES]):
        yield OPEN + path.removeprefix(own), path, stat


def refs_in(changes: ExtraChanges) -> ExtraChanges:
    names = ((name.partition(b":")[2], pair) for name, pair in changes.items() if name.startswith((OPEN, REMOTE)))
    return {name: pair for name, pair in names if name in OPEN_REFS or name.startswith(b"refs/")}


def ref_files(repository: Repository, move: GitChange) -> list[bytes]:
    """Where git keeps the refs of `move`, if it keeps them as files. Some belong to one worktree."""
    names = [*(name for name in move.refs if name.startswith(b"refs/")), *refs_in(move.extras)]
    return [repository.own_prefix * (name in OPEN_REFS or name.startswith(b"refs/rewritten/")) + name for name in names]


def files_in(repository: Repository, changes: ExtraChanges) -> dict[bytes, tuple[File | None, File | None]]:
    """By path in the common folder."""
    found, refs = {}, refs_in(changes)
    for name, (before, after) in changes.items():
        if name.startswith((HOOK, OPEN)) and (path := name.partition(b":")[2]) not in refs:
            found[repository.own_prefix * name.startswith(OPEN) + path] = (_file(before), _file(after))
    return found


def config_in(changes: ExtraChanges) -> dict[bytes, list[bytes]]:
    """The values that each key is to have."""
    keys = (name for name in changes if name.startswith(CONFIG))
    return {name.removeprefix(CONFIG): changes[name][1].split(b"\0")[:-1] for name in keys}


def _file(value: bytes) -> File | None:
    mode, _, content = value.partition(b"\0")
    return File(int(mode, 8), content) if value else None
