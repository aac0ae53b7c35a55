"""Looks one simple command up in the table of programs, through the wrappers around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import dropwhile, takewhile

from dsh_recovery_core.commands.arguments import Arguments, split
from dsh_recovery_core.commands.programs import GROUPS, TABLE
from dsh_recovery_core.commands.rule import Rule, Target, holds
from dsh_recovery_core.commands.values import Write
from dsh_recovery_core.commands.words import (
    UNKNOWN,
    Unreadable,
    Words,
    is_installed,
    is_pattern,
    join,
    plain,
    program_name,
    public,
    wild,
)

_MAX_LAYERS = 12
_NO_FILE = re.compile(r"/dev/(?:null|stdout|stderr|tty|fd/[12])")
_HARMLESS_VARIABLE = re.compile(
    r"(?:LC_\w+|LANG\w*|TZ|TERM|COLUMNS|CI|IFS|\w*COLOR|GIT_OPTIONAL_LOCKS)=.*|\w*PAGER=(?:cat)?"
)
_ASKS_VERSION = re.compile(
    r"(?:python|pip|uv|poetry|node|npm|pnpm|yarn|bun|deno|ruby|perl|php|java|cargo|rustc|gcc|clang|make|cmake|git|gh"
    r"|docker|dotnet|bash|ruff|tsc) --version|(?:node|npm|pnpm|ruby|php) -v|(?:python|rustc|cargo) -V|java -version"
)
_SHELLS = {"bash": "bash", "sh": "bash", "zsh": "bash", "dash": "bash", "pwsh": "pwsh", "powershell": "pwsh"}
_UNKNOWN_GROUP = Rule("", unsafe=lambda arguments: bool(arguments.options))
_UNKNOWN_PROGRAM = Rule("", open=True, slow=True)


@dataclass
class Effect:
    """What one simple command does, gathered layer by layer."""

    folder: str
    layers: list[Words] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    complete: bool = True
    changes: bool = False
    slow: bool = False
    moves: set[str] = field(default_factory=set)
    marks: set[str] = field(default_factory=set)
    script: tuple[str, str] | None = None  # what it hands to another shell, and to which

    @property
    def only_reads(self) -> bool:
        return self.complete and not (self.writes or self.changes or self.moves)

    def write(self, target: Target) -> None:
        path = join(self.folder, target.word)
        sources = [join(self.folder, source) for source in target.sources]
        if path == UNKNOWN:
            self.complete = False
        elif target.word and not _NO_FILE.fullmatch(path):
            known = tuple(public(source) for source in sources if source != UNKNOWN)
            self.writes.append(Write(public(path), target.how, is_pattern(path), known, False, target.only_untracked))

    def run(self, words: Words) -> None:
        settings = tuple(takewhile(re.compile(r"\w+=").match, words))
        self.complete &= all(map(is_harmless, settings))
        if not (words := words[len(settings) :]):
            return
        self.layers.append(words)
        if len(self.layers) > _MAX_LAYERS:
            raise Unreadable
        name = program_name(words[0])
        self.complete &= is_installed(words[0])
        if "/" in words[0] and not re.search(r"bin/[^/]+$|\.exe$", words[0]):
            self._apply(_UNKNOWN_PROGRAM, split((), ""))  # the project's own `./install` is not the system's
        elif name in _SHELLS and (script := _script(_SHELLS[name], words[1:])):
            self.script = script, _SHELLS[name]
        elif name == "find":
            self._find(words[1:])
        elif not _ASKS_VERSION.fullmatch(" ".join((name, *words[1:]))):
            self._apply(*self._look_up(name, words[1:]))

    def _look_up(self, name: str, words: Words) -> tuple[Rule, Arguments]:
        while name in GROUPS:
            group = TABLE[name][-1] if name in TABLE else _UNKNOWN_GROUP
            leading = _split(group, tuple(dropwhile(lambda word: word.startswith("+"), words)), stop=True)  # +nightly
            longer = " ".join((name, *leading.operands[:1]))
            if longer == name or leading.after_dashes or not (longer in TABLE or longer in GROUPS):
                break
            self._heed(group, leading)
            name, words = longer, leading.operands[1:]
        for rule in TABLE.get(name, ()):
            arguments = _split(rule, words, stop=rule.launches is not None)
            if not rule.when or holds(rule.when, arguments):
                self.complete &= not _may_hide_an_option(rule, arguments)
                return rule, arguments
        return _UNKNOWN_PROGRAM, split((), "")

    def _heed(self, rule: Rule, arguments: Arguments) -> None:
        self.complete &= not holds(rule.unsafe, arguments)
        for folder in arguments.values(rule.chdir):
            self.folder = join(self.folder, folder)

    def _apply(self, rule: Rule, arguments: Arguments) -> None:
        self._heed(rule, arguments)
        self.complete &= not (rule.open or "tree" in rule.marks)
        self.slow |= rule.slow
        self.changes |= rule.changes
        if arguments.has("--help! --version!") and (rule.launches or rule.files or rule.open or rule.moves):
            self.complete = False
            return
        self.moves.update(rule.moves.split())
        self.marks.update(rule.marks.split())
        for word in (*rule.files.split(), *arguments.values(rule.outputs)):
            self.write(Target(word or UNKNOWN))
        for target in rule.targets(arguments) if rule.targets else ():
            self.write(target)
        for words in rule.launches(arguments) if rule.launches else ():
            self.run(words)

    def _find(self, words: Words) -> None:
        words = words[words[:1] in (("-L",), ("-H",), ("-P",)) :]
        roots = tuple(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
        tests = words[len(roots) :]
        names = [tests[at + 1] for at, word in enumerate(tests[:-1]) if word == "-name"]
        narrowed = len(names) == 1 and not {"-o", "-or", "!", "-not", ","} & set(tests)
        found = [f"{root}/{wild('**/' + names[0])}" if narrowed else root for root in roots or (".",)]
        self.complete &= not any(word.startswith(UNKNOWN) for word in roots)
        rest = iter(tests)
        for word in rest:
            if word == "-delete":
                for each in found:
                    self.write(Target(each, "delete"))
            elif word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
                self.write(Target(next(rest, UNKNOWN)))
            elif word in ("-exec", "-execdir", "-ok", "-okdir"):
                command = _up_to_the_end(rest)
                for each in found:
                    self._run_on(each, command, UNKNOWN if word.endswith("dir") else self.folder)
            elif word in ("-name", "-iname", "-path", "-newer"):
                next(rest, "")
            elif word.startswith(UNKNOWN):
                self.complete = False

    def _run_on(self, found: str, command: Words, folder: str) -> None:
        inner = Effect(folder, layers=list(self.layers))
        inner.run(tuple(join(self.folder, found) if word == "{}" else word.replace("{}", UNKNOWN) for word in command))
        each = public(join(self.folder, found))
        self.writes += [replace(w, how="rewrite") if (w.path, w.how) == (each, "write") else w for w in inner.writes]
        self.complete &= inner.complete and inner.script is None
        self.changes |= inner.changes
        self.slow |= inner.slow or inner.script is not None
        self.moves |= inner.moves
        self.marks |= inner.marks


def _up_to_the_end(words: Iterator[str]) -> Words:
    """The command of `find -exec`."""
    command: list[str] = []
    for word in words:
        if word == ";" or (word == "+" and command[-1:] == ["{}"]):
            break
        command.append(word)
    return tuple(command)


def is_harmless(setting: str) -> bool:
    """Whether `NAME=value` in a program's environment leaves it the program that the table describes."""
    return _HARMLESS_VARIABLE.fullmatch(setting) is not None


def _may_hide_an_option(rule: Rule, arguments: Arguments) -> bool:
    """A word that is not known could be any option, which matters only if the rule looks at options."""
    if not (rule.unsafe or rule.outputs or rule.when or rule.targets or rule.launches):
        return False
    free = arguments.operands[: 1 if rule.launches else len(arguments.operands) - len(arguments.after_dashes or ())]
    return any(word.startswith(UNKNOWN) for word in free) or any(UNKNOWN in name for name, _ in arguments.options)


def _split(rule: Rule, words: Words, *, stop: bool) -> Arguments:
    if rule.style == "raw":
        return Arguments((), words, None)
    return split(words, f"{rule.valued} {rule.outputs} {rule.chdir}".replace("!", ""), style=rule.style, stop=stop)


def _script(shell: str, words: Words) -> str | None:
    """What `bash -c` or `pwsh -Command` runs, if no other option changes its meaning."""
    before = r"(?i)-no(?:profile|logo|ninteractive)" if shell == "pwsh" else r"-[leux]+o?|-o|pipefail"
    flag, *script = tuple(words[len(tuple(takewhile(re.compile(before).fullmatch, words))) :]) or ("",)
    if not re.fullmatch(r"(?i)-c(?:ommand)?" if shell == "pwsh" else r"-[leux]*c", flag):
        return None
    text = " ".join(script if shell == "pwsh" else script[:1])
    return None if UNKNOWN in text else plain(text)
