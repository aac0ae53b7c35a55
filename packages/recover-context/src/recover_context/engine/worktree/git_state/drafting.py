"""Has git carry out a move in a *draft*: a scratch repository, with copies of the few files that the move changes.

The draft has our config and no hooks, so git finds no program there to run. It borrows the real objects.
"""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from recover_context.engine.model.git import BRANCHES, HEAD, INTENT_TO_ADD, GitChange, Pair, Stashed
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.git import GitFailed, Repository, git
from recover_context.engine.worktree.git_state import asking, extras, files
from recover_context.engine.worktree.git_state.files import Files

_STASH = b"refs/stash"
# All that the draft takes from the real config: how the repository is stored, and whom the reflog names.
_SETTINGS = (
    *(b"extensions.objectformat", b"extensions.refstorage", b"user.name", b"user.email"),
    *(b"core.filemode", b"core.symlinks", b"core.ignorecase", b"core.precomposeunicode", b"core.protectntfs"),
)
_CONFIG = b"[core]\nrepositoryformatversion = 1\nlogAllRefUpdates = true\nsplitIndex = false\nlongpaths = true\n"


class Draft:
    def __init__(self, repository: Repository, folder: bytes, move: GitChange) -> None:
        self._repository, self._folder, self._move = repository, folder, move
        self._own = (folder + b"/" + repository.own_prefix).rstrip(b"/")
        self.before = self._copy(_bearing_on(repository, move))
        self._scaffold()

    def carry_out(self, message: str, *, with_stash: bool) -> Files:
        """The files of `before` as the move leaves them, and any new ones. `message` goes into the reflog."""
        move = self._move
        self._write_index(move.index)
        branches = {name: pair for name, pair in move.refs.items() if name.startswith(BRANCHES)}
        self._write_refs(branches | extras.refs_in(move.extras), message)
        if HEAD in move.refs:
            self._write_refs({HEAD: move.refs[HEAD]}, message)
        if with_stash:
            self._write_stash(move.stash_after)
        if settings := extras.config_in(move.extras):
            self._write_config(settings)
        found = files.walk(self._folder, os.listdir(self._folder))
        names = ((name, stat) for name, stat in found if S_ISREG(stat.st_mode) and name not in self._scaffolding)
        return {name: files.read(self._folder, name, stat) for name, stat in names}

    def _copy(self, names: Iterable[bytes]) -> Files:
        root, copied = self._repository.common, {}
        for name, stat in files.walk(root, names):
            if S_ISDIR(stat.st_mode) or name.endswith(b".lock"):
                continue
            if not S_ISREG(stat.st_mode):
                raise GitFailed(f"{os.fsdecode(name)} is a link")
            copied[name] = files.read(root, name, stat)
            # git compares the index's time with its entries', to know which of them it cannot trust.
            os.utime(self._put(name, copied[name].content), ns=(stat.st_mtime_ns, stat.st_mtime_ns))
        return copied

    def _scaffold(self) -> None:
        repository, own = self._repository, self._repository.own_prefix
        settings = asking.config(repository.top)
        config = _CONFIG + b"".join(_setting(key, settings[key][-1]) for key in _SETTINGS if key in settings)
        self._scaffolding = {b"config": config, b"objects/info/alternates": repository.common + b"/objects\n"}
        if own:
            self._scaffolding[own + b"commondir"] = b"../..\n"
        for name, content in self._scaffolding.items():
            self._put(name, content)
        os.makedirs(self._folder + b"/refs", exist_ok=True)

    def _put(self, name: bytes, content: bytes) -> Path:
        path = Path(os.fsdecode(native(self._folder + b"/" + name)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def _git(self, *arguments: str | bytes, feed: bytes = b"", at: int = 0) -> bytes:
        variables = {"GIT_COMMITTER_DATE": f"@{at} +0000"} if at else {}  # git skips a reflog entry of time 0
        variables |= {"GIT_DIR": os.fsdecode(self._own), "GIT_WORK_TREE": os.fsdecode(self._repository.top)}
        # The user's own config can name filters and hooks too.
        variables |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), os.fsdecode(self._folder))
        return git(self._repository.top, *arguments, feed=feed, variables=variables, users_config=False)

    def _write_index(self, index: dict[bytes, Pair]) -> None:
        if not index:
            return
        no_object = b"0" * len(self._git("hash-object", "--stdin").strip())
        feed = bytearray()
        # Removals come first: they clear a conflict's stages, and make way where a file and a folder swap places.
        for path, (before, after) in index.items():
            if before and not (before.endswith(b" 0") and after.endswith(b" 0")):
                feed += b"0 %s\t%s\0" % (no_object, path)
        for path, (_, after) in index.items():
            for stage in after.splitlines() if after != INTENT_TO_ADD else ():
                feed += b"%s\t%s\0" % (stage, path)
        self._git("update-index", "-z", "--index-info", feed=bytes(feed))
        intents = [path for path, (_, after) in index.items() if after == INTENT_TO_ADD]
        if present := b"\0".join(path for path in intents if os.path.lexists(self._repository.top + b"/" + path)):
            add = ("--literal-pathspecs", "add", "--intent-to-add", "--force")
            self._git(*add, "--pathspec-from-file=-", "--pathspec-file-nul", feed=present)

    def _write_refs(self, refs: dict[bytes, Pair], message: str) -> None:
        goals = {name: goal for name, (_, goal) in refs.items() if not goal.startswith(b"refs/")}
        deletions = [b"delete %s\n" % name for name, goal in goals.items() if not goal]
        updates = [b"update %s %s\n" % (name, goal) for name, goal in goals.items() if goal]
        for commands in filter(None, (deletions, updates)):  # one transaction cannot delete `a` and make `a/b`
            self._git("update-ref", "--no-deref", "-m", message, "--stdin", feed=b"".join(commands))
        for name in refs.keys() - goals.keys():
            self._git("symbolic-ref", "-m", message, name, refs[name][1])

    def _write_config(self, settings: dict[bytes, list[bytes]]) -> None:
        """git edits a copy under another name, and so never obeys it. It replaces our config, so this comes last."""
        copy = self._put(b"edited", self.before[b"config"].content)
        edit = ("config", "--file", os.fsencode(copy))
        try:
            for key, values in settings.items():
                for number, value in enumerate(values):
                    self._git(*edit, "--add" if number else "--replace-all", "--", key, value)
                if not values:
                    self._git(*edit, "--unset-all", "--", key)
        except GitFailed:
            raise GitFailed("git could not edit its config") from None  # its own words may quote a credential
        copy.replace(copy.with_name("config"))
        del self._scaffolding[b"config"]

    def _write_stash(self, goal: list[Stashed]) -> None:
        """The stash is a ref and its log. Both are made anew, since a crash may have left them out of step."""
        self._git("update-ref", "-d", _STASH)
        for each in reversed(goal):
            store = ("update-ref", "--create-reflog", *(("-m", each.message) if each.message else ()))
            self._git(*store, _STASH, each.commit, at=each.at)


def _bearing_on(repository: Repository, move: GitChange) -> Iterator[bytes]:
    """The files that git reads or writes for `move`, in either way of storing refs."""
    own = repository.own_prefix
    yield from (own + b"HEAD", own + b"logs/HEAD", own + b"reftable", b"reftable", b"packed-refs")
    if move.index:
        yield from (own + name for name in os.listdir(repository.own) if name.startswith(b"sharedindex."))
        yield own + b"index"
    if extras.config_in(move.extras):
        yield b"config"
    checked_out = (name for name in (move.start[0], *move.refs.get(HEAD, ())) if name.startswith(BRANCHES))
    for name in {*extras.ref_files(repository, move), *checked_out, _STASH}:
        yield from (name, b"logs/" + name)


def _setting(key: bytes, value: bytes) -> bytes:
    quoted = value.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b" ")
    return b'[%s]\n%s = "%s"\n' % (*key.split(b"."), quoted)
