"""Runs git, and asks it which files it tracks. git's own files are only checked for changes, and never parsed."""

import hashlib
import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache

from recover_context.engine.worktree.children import find_program, output_of
from recover_context.engine.worktree.stamps import settled_version

LOWEST_VERSION = (2, 25)  # for git's state to go back. The files need no git.

# Any other variable of git's could send it to another repository, or name a program.
_USERS_CONFIG = "GIT_CONFIG_"
# The agent can write the repository's config, and we run outside its sandbox. In that repository git only answers
# questions, and these are the settings that bear on those. Writing runs more, so see `git_state/drafting.py`.
_OPTIONS = (
    "--no-pager",
    *("-c", "core.fsmonitor="),  # to an older git, `false` is the name of a program
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "log.showSignature=false"),
    *("-c", "i18n.logOutputEncoding=UTF-8"),
)
_NEVER_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}  # a partial clone fetches what it lacks
_FATAL = 128  # git's exit codes from here up mean that it failed; lower ones are answers


class GitFailed(Exception):
    """git could not answer. The message is git's own."""


class GitMissing(GitFailed):
    """git is not installed."""


def version() -> tuple[int, int]:
    """Raises `GitFailed` unless git works. macOS has a `git` that only offers to install one."""
    return _version_of(_program())


def ask_git(folder: bytes, *arguments: str) -> bytes | None:
    """git's output, or `None` if its exit code says "no". Raises `GitFailed` if it has no answer."""
    version()
    done = _run(_program(), ("-C", folder, *arguments))
    if not 0 <= done.returncode < _FATAL:
        raise _failure(done)
    return None if done.returncode else done.stdout


def git(
    folder: bytes,
    *arguments: str | bytes,
    feed: bytes = b"",
    variables: Mapping[str, str] | None = None,
    users_config: bool = True,
) -> bytes:
    """git's output, given `feed` as its input. Raises `GitFailed` unless it succeeds."""
    done = _run(_program(), ("-C", folder, *arguments), feed, variables, users_config)
    if done.returncode:
        raise _failure(done)
    return done.stdout


def _program() -> str:
    try:
        return find_program("git")
    except FileNotFoundError as error:
        raise GitMissing(error.strerror) from None


@cache
def _version_of(program: str) -> tuple[int, int]:
    done = _run(program, ["version"])
    if done.returncode or not (found := re.match(rb"git version (\d+)\.(\d+)", done.stdout)):
        raise GitFailed(f"git does not work: {_failure(done)}")
    return int(found[1]), int(found[2])


def _run(
    program: str,
    arguments: Iterable[str | bytes],
    feed: bytes = b"",
    variables: Mapping[str, str] | None = None,
    users_config: bool = True,
) -> subprocess.CompletedProcess[bytes]:
    """Every git is started here."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or (users_config and name.startswith(_USERS_CONFIG))
    }
    environment |= {**_NEVER_FETCH, **({} if users_config else {"GIT_CONFIG_NOSYSTEM": "1"}), **(variables or {})}
    try:
        return output_of([program, *_OPTIONS, *map(os.fsdecode, arguments)], environment, feed)
    except (OSError, UnicodeError, subprocess.TimeoutExpired) as error:
        raise GitFailed(str(error)) from None


def _failure(done: subprocess.CompletedProcess[bytes]) -> GitFailed:
    return GitFailed(done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit {done.returncode}")


def run_git(folder: bytes, *arguments: str) -> bytes | None:
    """As `ask_git`, for a question that can do without an answer."""
    with suppress(GitFailed):
        return ask_git(folder, *arguments)
    return None


def top_of(folder: bytes) -> bytes | None:
    """The nearest folder at or above `folder` that holds a `.git`."""
    while not os.path.lexists(folder + b"/.git"):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder


def failure_in(folder: bytes) -> str | None:
    """Why git, though installed, does not work in the repository that holds `folder`."""
    if top := os.path.isdir(folder) and top_of(folder):
        (repository := Repository(top, folder)).tracked_key()
        return repository.failure
    return None


class Repository:
    """The repository whose working tree starts at `top`, as seen from `folder` (`top`, or a folder inside it)."""

    def __init__(self, top: bytes, folder: bytes) -> None:
        self.top, self._folder = top, folder
        self.prefix = folder[len(top) :].replace(os.fsencode(os.sep), b"/").strip(b"/")  # the path of `folder` in it
        self.failure: str | None = None  # git's complaint, while it cannot list the tracked files
        self._index_version: bytes | None = None
        self._tracked = b"\0"  # sorted paths between NULs, which take a fraction of the memory of a set
        self._tracked_key = b"none"
        self._config_version: bytes | None = None
        self._ignores_case = False
        self._locate()

    def _locate(self) -> None:
        """A linked worktree has a git folder of its own, and shares the main one's branches and config."""
        folders = (run_git(self.top, "rev-parse", "--git-dir", "--git-common-dir") or b".git\n.git").splitlines()
        self.own, self.common = (os.path.realpath(os.path.join(self.top, each)) for each in folders)
        inside = os.path.relpath(self.own, self.common).replace(os.fsencode(os.sep), b"/")
        self.own_prefix = b"" if self.own == self.common else inside + b"/"  # the way from `common` to `own`
        self.exclude_file = self.common + b"/info/exclude"

    def exists(self) -> bool:
        return os.path.lexists(self.top + b"/.git")

    def is_worktree_of(self, other: "Repository") -> bool:
        return self.common == other.common

    def tracked_key(self) -> bytes:
        """Bring the list of tracked files up to date, and return a value that changes with it."""
        stamp = settled_version(self.own + b"/index")
        if stamp != self._index_version or self.failure:  # after a failure, ask again even if the index is unchanged
            self._index_version = stamp
            try:
                self._tracked = b"\0" + (ask_git(self._folder, "ls-files", "-z") or b"")
            except GitFailed as error:  # the last list that git gave is better than none
                self.failure = None if isinstance(error, GitMissing) or not stamp else str(error)
            else:
                if self.failure:
                    self.failure, self._config_version = None, None
                    self._locate()
                self._tracked_key = hashlib.sha256(self._tracked).digest()
        return self._tracked_key

    def ignores_case(self) -> bool:
        if (stamp := settled_version(self.common + b"/config")) != self._config_version:
            self._config_version = stamp
            self._ignores_case = run_git(self._folder, "config", "--bool", "core.ignorecase") == b"true\n"
        return self._ignores_case

    def tracks(self, path: bytes) -> bool:
        """Whether git tracks `path`, or anything below it."""
        return self._has_prefix(path + b"\0") or self._has_prefix(path + b"/")

    def _has_prefix(self, prefix: bytes) -> bool:
        """A binary search of the tracked paths."""
        low, high = 1, len(self._tracked)
        while low < high:
            start = self._tracked.rfind(b"\0", 0, (low + high) // 2) + 1
            end = self._tracked.find(b"\0", start) + 1
            if self._tracked[start:end] < prefix:
                low = end
            else:
                high = start
        return self._tracked.startswith(prefix, low)

    def user_exclude_file(self) -> bytes:
        configured = run_git(self._folder, "config", "--path", "core.excludesFile")
        default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", "ignore")
        return os.path.join(self._folder, configured.strip()) if configured else os.fsencode(default)
