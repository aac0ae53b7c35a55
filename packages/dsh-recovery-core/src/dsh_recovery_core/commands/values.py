"""What a reading of a command consists of.

A path has `/` between its names. It is relative to the folder where the command starts, or absolute, or starts
with `~/`. The home folder itself is `~/`, and a file that is really named `~` is `./~`.
"""

from dataclasses import dataclass
from typing import Literal

from dsh_recovery_core.commands.words import program_name

How = Literal["write", "delete", "rewrite", "copy", "move", "unpack", "pack"]
# `commit` is the commit of the checked-out branch, `head` is which branch is checked out, `branches` are the others.
GitPart = Literal["commit", "head", "branches", "tags", "stash", "index"]


@dataclass(frozen=True)
class Write:
    """A path that a command names for writing.

    - `write`: that one file.
    - `delete`: the path and everything below it.
    - `rewrite`: that file, or files that already exist below that folder.
    - `copy`, `move`, `unpack`: the destination, which may be a folder that receives the `sources`.
    - `pack`: an archive made from the `sources`.
    """

    path: str
    how: How = "write"
    glob: bool = False  # `path` is a pattern. `*`, `?` and `[…]` stay within one name, and `**` is any number of names
    sources: tuple[str, ...] = ()  # these may be patterns too
    early: bool = False  # it is over in the command's first moments, and something that can take long follows
    only_untracked: bool = False  # it spares what git tracks, as `git clean` does
    late: bool = False  # it is done in a moment, after something that can take long


@dataclass(frozen=True)
class Part:
    """One simple command of a script, or one redirection into a file, which has no `layers`."""

    text: str
    layers: tuple[tuple[str, ...], ...]  # its words, then those of what it launches: `uv run pytest`, then `pytest`
    folder: str | None  # where the last layer runs, if that can be worked out
    proven: bool  # if the script exited with 0, this part succeeded
    filtered: bool  # it is piped into something that may drop the end of its output
    repeats: bool  # it is in a loop, and may run any number of times
    only_reads: bool
    complete: bool
    writes: tuple[Write, ...]
    git_rewrites_tree: bool

    @property
    def programs(self) -> tuple[str, ...]:
        """The plain name of each layer's program: `.venv/bin/python3` is `python`."""
        return tuple(program_name(words[0]) for words in self.layers)


@dataclass(frozen=True)
class Reading:
    """The defaults describe a command that could not be read, and so may write anything."""

    only_reads: bool = False
    complete: bool = False  # every part is known, so it changes no file but `writes` and a repository's own
    writes: tuple[Write, ...] = ()
    git_moves: frozenset[GitPart] = frozenset()
    git_rewrites_tree: bool = False  # git changes working files that the command does not name
    commits_elsewhere: bool = False  # in a version control system other than git
    unshelves: bool = False  # it takes put-aside work out of such a system
    makes_links: bool = False  # so one of its `writes` may land on another file
    folders: tuple[str, ...] = (".",)  # where its programs run, as far as that can be worked out
    parts: tuple[Part, ...] = ()
