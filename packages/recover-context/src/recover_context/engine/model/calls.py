"""A running tool call, and what is known of it."""

from fnmatch import fnmatchcase
from typing import Literal

from msgspec import Struct

from dsh_recovery_core import Reading

WindowKind = Literal["edit", "shell", "job", "approval", "capture-gap", "restore"]


class Target(Struct, frozen=True):
    """A `Write` of a command, with absolute paths. `sources` has only those that existed before the command."""

    path: bytes
    how: str
    glob: bool = False
    sources: tuple[bytes, ...] = ()
    early: bool = False
    late: bool = False
    becomes: bytes = b""  # the source that may become `path` itself, rather than go into it under its own name
    only_untracked: bool = False
    from_scratch: bool = False  # its only sources are the agent's own temporary files
    times: int | None = None  # how often the command saves each such file, if that is known

    def matches(self, path: bytes) -> bool:
        return _matches(path.split(b"/"), self.path.split(b"/")) if self.glob else path == self.path


class Window(Struct, frozen=True):
    """A stretch of time in which a tool call, a job or a restore may write to `path`, or below it."""

    id: str
    workspace: bytes
    path: bytes  # absolute
    kind: WindowKind
    session: str
    turn: int
    over: bool = False  # it has ended, and this workspace made no capture at that moment
    # The rest is never stored, since a command may hold secrets. Only the process that opened the window knows it.
    call: str = ""  # see `Author.call`
    command: str = ""
    reading: Reading = Reading()
    targets: tuple[Target, ...] = ()
    mentioned: tuple[bytes, ...] = ()  # files outside the workspace that occur in the command, which may read them
    at_risk: tuple[bytes, ...] = ()  # any files that occur in it, unless all that it writes is known
    began: float = 0
    ended: float = 0  # 0 while it runs


def _matches(names: list[bytes], patterns: list[bytes]) -> bool:
    """`**` stands for any number of names. `reached` holds how many names the patterns so far can have used up."""
    reached = {0}
    for pattern in patterns:
        if pattern == b"**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            fitting = (n for n in reached if n < len(names) and (names[n] == pattern or fnmatchcase(names[n], pattern)))
            if not (reached := {n + 1 for n in fitting}):
                return False
    return len(names) in reached
