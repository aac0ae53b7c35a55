"""Asks Mercurial what a repository ignores. Its own config is never loaded, since that can name any program."""

import ast
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from functools import cache

from recover_context.engine.model.files import parents
from recover_context.engine.worktree.children import find_program, output_of
from recover_context.engine.worktree.content import read_or_empty
from recover_context.engine.worktree.stamps import settled_version

_SKIPS_CONFIG_SINCE = [5, 3]  # an older hg takes no notice of HGRCSKIPREPO
_INCLUDE = re.compile(rb"^(sub)?include:(.*?)\s*$", re.MULTILINE)
_NO_ANSWER = (OSError, subprocess.SubprocessError, SyntaxError, re.error)


class MercurialRules:
    """The ignore rules of the repository at `top`. While hg cannot answer, its last answer holds."""

    def __init__(self, top: bytes) -> None:
        self._top = top
        self._files = [top + b"/.hgignore"]
        self._version = b""
        self._patterns: list[tuple[bytes, re.Pattern[bytes]]] = []  # each with the folder that it starts at
        self._tracked: set[bytes] = set()  # the tracked files that match, and the folders above them

    def refresh(self) -> bytes:
        """Bring the rules up to date, and return a value that changes with them."""
        version = b"".join(map(settled_version, [self._top + b"/.hg/dirstate", *self._files]))
        if version != self._version:
            with suppress(*_NO_ANSWER):
                if _is_safe_to_ask():
                    self._ask()
            self._version = version
        return repr(([(start, each.pattern) for start, each in self._patterns], sorted(self._tracked))).encode()

    def verdict(self, path: bytes, name: bytes, folder: bool) -> bool | None:
        """As `Patterns.verdict`. Mercurial has no rule that makes an exception."""
        return (path not in self._tracked and self._matches(path)) or None

    def _matches(self, path: bytes) -> bool:
        paths = [path, *parents(path)]
        return any(
            each.startswith(start) and pattern.match(each[len(start) :])
            for start, pattern in self._patterns
            for each in paths
        )

    def _ask(self) -> None:
        included = _INCLUDE.findall(read_or_empty(self._files[0]))
        self._files[1:] = [os.path.join(self._top, path) for _, path in included]
        patterns = [(b"", _pattern(self._top))]
        for path in (path for is_sub, path in included if is_sub):
            with tempfile.TemporaryDirectory() as scratch:  # hg gives such a file's pattern only as a repository's own
                _hg(scratch, "init")
                pattern = _pattern(scratch, "--config", "ui.ignore=" + os.fsdecode(os.path.join(self._top, path)))
            patterns.append((path[: path.rfind(b"/") + 1].removeprefix(b"./"), pattern))
        self._patterns = patterns
        tracked = _hg(self._top, "files", "-0").split(b"\0")[:-1]
        self._tracked = {each for path in filter(self._matches, tracked) for each in (path, *parents(path))}


def _pattern(top: str | bytes, *options: str) -> re.Pattern[bytes]:
    """hg prints all its rules as one regular expression, in a Python literal."""
    found = re.search(rb"includes=(['\"].+['\"])>", _hg(top, "debugignore", *options))
    return re.compile(ast.literal_eval("b" + found[1].decode()) if found else b"(?!)")


@cache
def _is_safe_to_ask() -> bool:
    version = _hg(os.sep, "version", "--template", "{ver}")
    return [int(number) for number in re.findall(rb"\d+", version)] >= _SKIPS_CONFIG_SINCE


def _hg(folder: str | bytes, *arguments: str) -> bytes:
    environment = os.environ | {"HGRCSKIPREPO": "1", "HGPLAIN": "1"}
    command = [find_program("hg"), "--cwd", os.fsdecode(folder), "--config", "ui.slash=true", *arguments]
    done = output_of(command, environment)
    if done.returncode != 1:  # which only says that there is no file to list
        done.check_returncode()
    return done.stdout
