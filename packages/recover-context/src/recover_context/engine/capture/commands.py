"""What the text of a shell command says about the files that it touches.

This is no shell parser. It only finds words that could be paths, which works for scripts in any language too.
"""

import os
import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from recover_context.engine.model.changes import Window

_WORD = re.compile(r"""(?:\\ |[^\s"'`;|&<>()=,{}])+""")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_CHANGES_FOLDER = {"cd", "pushd", "-C", "Set-Location"}
_MOVES = re.compile(r"(?i)\b(?:mv|move|rename|renameSync|remove-source-files)\b")
_GIT = re.compile(r"(?i)(?<![\w.-])git(?:\.exe)?(?![\w./-])")
_UNSHELVES = re.compile(r"\bunshelve\b|\bfossil stash pop\b")
_COMMITS = re.compile(
    r"\b(hg|sl|jj|svn|bzr|brz|darcs|pijul|fossil)\s[^;&|\n]*\b(?:commit|ci|record|amend|shelve|new)\b"
)
# A program that only reads, with its arguments. They end at the next operator, so a redirection still names its file.
_ONLY_READS = re.compile(
    r"(?m)(?:^|[;&|(])\s*(?:cat|head|tail|wc|grep|rg|ls|stat|file|du|diff|cmp|jq|\w+sum|pytest)\s[^;&|<>()\n]*"
)
_MAX_FOLDERS = 8  # the most `cd` targets considered for one command
_MAX_GLOBS = 32


def words(command: str) -> list[str]:
    return [word.replace("\\ ", " ").replace("\\", "/") for word in _WORD.findall(command)]


def moves_files(window: Window) -> bool:
    return _MOVES.search(window.command) is not None


def names_git(window: Window) -> bool:
    return _GIT.search(window.command) is not None


def unshelves(window: Window) -> bool:
    """Whether the command moves put-aside work out of a version control system other than git."""
    return _UNSHELVES.search(window.command) is not None


def commits_elsewhere(window: Window) -> bool:
    """Whether the command makes a commit in a version control system other than git."""
    return _COMMITS.search(window.command) is not None


def names(window: Window, path: bytes) -> bool:
    """Whether the call names the absolute `path`: as an edit tool's file, or in its command, perhaps by a glob.

    A path that the command plainly only reads does not count.
    """
    if window.kind == "edit":
        return True
    paths, globs = _paths_in(window.command, window.cwd or window.workspace)
    return path in paths or any(glob.count(b"/") == path.count(b"/") and fnmatchcase(path, glob) for glob in globs)


@lru_cache(maxsize=8)
def _paths_in(command: str, cwd: bytes) -> tuple[frozenset[bytes], list[bytes]]:
    command = _ONLY_READS.sub(" ", command)
    plain = words(command)
    quoted = [double or single for double, single in _QUOTED.findall(command)]
    entered = [plain[at + 1] for at, word in enumerate(plain[:-1]) if word in _CHANGES_FOLDER]
    folders = [cwd, *(_resolve(cwd, word) for word in entered[:_MAX_FOLDERS])]
    globs = [word for word in plain if "*" in word or "?" in word][:_MAX_GLOBS]
    return (
        frozenset(_resolve(folder, word) for folder in folders for word in {*plain, *quoted}),
        [_resolve(folder, word) for folder in folders for word in globs],
    )


def _resolve(folder: bytes, word: str) -> bytes:
    name = word.encode(errors="replace")
    return posixpath.normpath(name if os.path.isabs(name) else folder + b"/" + name)
