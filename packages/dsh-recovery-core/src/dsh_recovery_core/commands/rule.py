"""The form of a row in the table of programs, and the ways in which programs name what they write."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.values import How
from dsh_recovery_core.commands.words import UNKNOWN, Words


class Target(NamedTuple):
    word: str
    how: How = "write"
    sources: Words = ()
    only_untracked: bool = False


ANYTHING = Target(UNKNOWN)
Condition = str | Callable[[Arguments], bool]  # a string lists options, of which one must be given
Targets = Callable[[Arguments], Iterable[Target]]


@dataclass(frozen=True)
class Rule:
    """What some programs do. With only `names`, they read, whatever their arguments are.

    Options are listed with spaces between them. Of the rules with the longest matching name, the first that applies
    is taken.
    """

    names: str  # with commas between them. A name may include subcommands, as `git stash list` does
    when: Condition = ""  # it applies only with one of these options
    valued: str = ""  # the options that take a value, besides `outputs` and `chdir`
    style: str = "gnu"
    unsafe: Condition = ""  # with one of these options, it may write anything
    outputs: str = ""  # the options whose value is a file that it writes
    chdir: str = ""  # the options whose value is the folder that it works in
    targets: Targets | None = None
    files: str = ""  # what it writes without being told, such as a lock file
    changes: bool = False  # it changes something other than working files, so it is no reader
    open: bool = False  # it may write more than is listed here
    slow: bool = False
    launches: Callable[[Arguments], Iterable[Words]] | None = None  # the commands that it runs
    moves: str = ""  # parts of git
    marks: str = ""  # of `tree`, `commits`, `unshelves` and `links`: see `Reading`


def holds(condition: Condition, arguments: Arguments) -> bool:
    return condition(arguments) if callable(condition) else arguments.has(condition)


def operands(how: How, start: int = 0, stop: int | None = None) -> Targets:
    def targets(arguments: Arguments) -> Iterable[Target]:
        return [Target(word, how) for word in arguments.operands[start:stop]]

    return targets


def transfer(how: How, into: str = "-t --target-directory") -> Targets:
    """The last operand, or the value of an option, receives the others."""

    def targets(arguments: Arguments) -> Iterable[Target]:
        *sources, destination = (*arguments.operands, *arguments.values(into)[-1:]) or (UNKNOWN,)
        yield Target(destination, how, tuple(sources)) if sources else ANYTHING
        if how == "move":
            yield from (Target(source, "delete") for source in sources)

    return targets


def count(least: int, most: int = 1_000_000) -> Callable[[Arguments], bool]:
    return lambda arguments: least <= len(arguments.operands) <= most


def rest(skip: int = 0) -> Callable[[Arguments], Iterable[Words]]:
    """The operands are a command."""
    return lambda arguments: [arguments.operands[skip:]]
