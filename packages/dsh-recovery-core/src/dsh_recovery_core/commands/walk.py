"""What the walks through bash and PowerShell share: the state of a shell, and the steps found so far."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from dsh_recovery_core.commands.effects import Effect
from dsh_recovery_core.commands.rule import Target
from dsh_recovery_core.commands.words import HOME, UNKNOWN, Unreadable, Words, is_pattern, join, program_name

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_STEPS = 2_000
MAX_CODE = 10_000  # characters outside here-documents. On some texts the parsers take quadratic time
_MAX_BODIES = 100
_MAX_DEPTH = 40


@dataclass(frozen=True)
class Place:
    """What holds for every command inside one node of the syntax tree."""

    proven: bool = True
    filtered: bool = False
    depth: int = 0
    repeats: bool = False  # in a loop that is not unrolled

    def deeper(self) -> Place:
        if self.depth >= _MAX_DEPTH:
            raise Unreadable
        return replace(self, depth=self.depth + 1)

    def unproven(self) -> Place:
        return replace(self, proven=False)


@dataclass
class Step:
    text: str
    effect: Effect
    place: Place
    until: int  # the index of the last step that may run at the same time


@dataclass
class Script:
    """The steps of a command, those of the shells that it starts included."""

    walk: Callable[[Script, str, str, str, Place], None]  # reads a text, in a shell's language, from a folder
    steps: list[Step] = field(default_factory=list)
    visits: int = 0

    @contextmanager
    def together(self, applies: bool = True, *, detached: bool = False) -> Iterator[None]:
        """The steps inside overlap in time. If `detached`, they overlap with all that follow too."""
        start = len(self.steps)
        yield
        for step in self.steps[start:] if applies else ():
            step.until = max(step.until, MAX_STEPS if detached else len(self.steps) - 1)


class Walk:
    """Visits one shell's commands in order."""

    def __init__(self, script: Script, text: str, folder: str) -> None:
        self.script = script
        self.source = text
        self.variables = {"HOME": HOME, "PWD": folder}
        self.options: set[str] = set()
        self.may_have_left = False  # the script may have exited with 0 by now, so later commands prove nothing
        self._pushed: list[str] = []

    @property
    def folder(self) -> str:
        return self.variables.get("PWD", UNKNOWN)

    def text(self, node: Node) -> str:
        return self.source[node.start_byte : node.end_byte]

    def visit(self, place: Place) -> Place:
        self.script.visits += 1
        if self.script.visits > 20 * MAX_STEPS:  # loops in loops
            raise Unreadable
        return place.deeper()

    def run(self, text: str, words: Words, place: Place) -> Effect:
        effect = Effect(self.folder)
        effect.run(words)
        place = replace(place, proven=place.proven and not self.may_have_left)
        if effect.script:
            self._add("", replace(effect, layers=[]), place)
            self.script.walk(self.script, *effect.script, effect.folder, place.deeper())
        else:
            self._add(text, effect, place)
        return effect

    def redirect(self, text: str, word: str, place: Place) -> None:
        effect = Effect(self.folder)
        effect.write(Target(word))
        if not effect.only_reads:
            self._add(text, effect, place.unproven())

    def doubt(self, text: str, place: Place) -> None:
        """Something is here that may write anything."""
        self._add(text, Effect(self.folder, complete=False), place.unproven())

    def change_folder(self, words: Words) -> None:
        name = program_name(words[0])
        if name in ("pushd", "push-location"):
            self._pushed.append(self.folder)
        if name in ("popd", "pop-location"):
            folder = self._pushed.pop() if self._pushed else UNKNOWN
        else:
            word = next((word for word in words[1:] if not re.match("-.", word)), HOME)
            folder = self.variables.get("OLDPWD", UNKNOWN) if word == "-" else join(self.folder, word)
        self.variables |= {"OLDPWD": self.folder, "PWD": UNKNOWN if is_pattern(folder) else folder}

    @contextmanager
    def subshell(self, applies: bool = True) -> Iterator[None]:
        variables, options, pushed = dict(self.variables), set(self.options), list(self._pushed)
        yield
        if applies:
            self.variables, self._pushed = variables, pushed
            self.options &= options

    @contextmanager
    def perhaps(self, applies: bool = True) -> Iterator[None]:
        """The code inside may not run, so what it changes is not known afterwards."""
        variables, options = dict(self.variables), set(self.options)
        yield
        if applies:
            self.variables = {name: value for name, value in variables.items() if self.variables.get(name) == value}
            self.options &= options

    def _add(self, text: str, effect: Effect, place: Place) -> None:
        if len(self.script.steps) >= MAX_STEPS:
            raise Unreadable
        self.script.steps.append(Step(text, effect, place, len(self.script.steps)))


def parse(grammar: str, text: str, spans: Sequence[tuple[int, int]]) -> Node:
    """`spans` look like here-documents. They may be long, so the parser is spared their text."""
    from tree_sitter import Parser

    if len(text) - sum(end - start for start, end in spans) > MAX_CODE:
        raise Unreadable
    # The parser counts bytes. With every character made ASCII, its offsets are also offsets into `text`.
    data = bytearray(re.sub(r"[^\t\n -~]", "x", text.replace("\r", " ")).encode() + b"\n")
    for start, end in spans:
        data[start:end] = b"x" * (end - start)
    root = Parser(_language(grammar)).parse(bytes(data)).root_node
    around = [root.descendant_for_byte_range(start, end) for start, end in spans]
    if root.has_error or not all(node and "here" in node.type for node in around):
        raise Unreadable
    return root


def bodies(text: str, opening: str, closing: Callable[[re.Match[str]], str]) -> list[tuple[int, int]]:
    """The spans between a match of `opening` and the next match of what `closing` makes of it."""
    spans: list[tuple[int, int]] = []
    at = 0
    while len(spans) < _MAX_BODIES and (start := re.compile(opening).search(text, at)):
        if not (end := re.compile(closing(start)).search(text, start.end() - 1)):
            break
        spans.append((start.end(), end.start()))
        at = end.end()
    return [(start, end) for start, end in spans if start < end]


@cache
def _language(grammar: str) -> Language:
    from tree_sitter import Language

    return Language(import_module(grammar).language())
