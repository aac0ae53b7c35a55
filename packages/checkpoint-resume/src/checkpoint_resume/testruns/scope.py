"""Which tests a command runs, as far as its words tell. A pass settles a failure only if it ran the same tests."""

import posixpath
import re
from typing import NamedTuple

from checkpoint_resume.testruns.runners import Words

_VERBS = ("--", "t", "test", "tests", "run", "run-script", "nextest", "discover")
# These options change how tests are run or reported. Any other is taken to leave some tests out.
_NEUTRAL = re.compile(
    r"-[qvxsb]+|-r[a-zA-Z]+|-n(?:\d+|auto)|-race|--(?:quiet|silent|verbose|exitfirst|failfast|bail|no-fail-fast|ci|run"
    r"|runInBand|watch(?:All)?=false|(?:no-)?colou?r|no-header|disable-warnings|nocapture|showlocals|cov\S*|no-cov)(?:=.*)?"
)
_NEUTRAL_WITH_VALUE = ("-n", "-W", "-count", "--tb", "--maxfail", "--durations", "--timeout", "--reporter")
_FILTERS_WITH_VALUE = ("-k", "-m", "-t", "-g", "-p", "-run", "--grep", "--filter", "--ignore", "--deselect")


class Scope(NamedTuple):
    folder: str
    runner: str  # with the script's name, as in `npm test:e2e`
    targets: frozenset[str]  # paths and test names, joined to the folder
    filters: frozenset[str]
    kind: str  # of runner, or "" if that is not known
    is_whole: bool  # it is the project's own way to run its tests, such as `make test`, and was given no choice

    def covers(self, other: "Scope") -> bool:
        """Whether this runs every test that `other` does."""
        if self.is_whole and " " not in other.runner and other.kind != "browser":
            return other.kind in ("", self.kind or other.kind) and f"{other.folder}/".startswith(f"{self.folder}/")
        if (self.folder, self.runner) != (other.folder, other.runner) or not self.filters <= other.filters:
            return False
        # A part of a target is a file in a folder, a test in a file, or a name in a module.
        parts = tuple(target + separator for target in self.targets for separator in ("/", "::", "."))
        return all(target in self.targets or target.startswith(parts) for target in other.targets)


def scope_of(runner: str, words: Words, folder: str, kind: str, *, runs_any: bool) -> Scope:
    """`words` are the runner's arguments. With `runs_any`, it is the project's script, which starts the real runner."""
    targets: list[str] = []
    filters: list[str] = []
    arguments = iter(words)
    for word in arguments:
        option, has_value, value = word.partition("=")
        if option in _NEUTRAL_WITH_VALUE or option in _FILTERS_WITH_VALUE:
            value = value if has_value else next(arguments, "")
            filters += [f"{option}={value}"] if option in _FILTERS_WITH_VALUE else []
        elif word.startswith(("test:", "tests:")) and "::" not in word:
            runner += f" {word}"
        elif word not in _VERBS and not _NEUTRAL.fullmatch(word):
            (filters if word.startswith("-") else targets).append(word)
    is_whole = runs_any and not (targets or filters or " " in runner)
    targets = targets or ["."]
    if runner == "go":  # it enters subfolders only after `...`
        targets = [each.removesuffix("...") if each.endswith("...") else f"{each}/*.go" for each in targets]
    return Scope(folder, runner, frozenset(moved(folder, each) for each in targets), frozenset(filters), kind, is_whole)


def moved(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path.replace("\\", "/")))
