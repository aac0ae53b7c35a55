"""Rules out most scripts as test runs without parsing them, which a long log would do thousands of times."""

import re
from collections.abc import Iterator, Sequence

from checkpoint_resume.testruns.runners import MAYBE_TESTS, RUNNERS

# These are run for much else. To run tests they need another word that is searched for, such as `test`, `jest` or `t`.
_NEED_A_VERB = {"npm", "pnpm", "yarn", "bun", "node", "cargo", "go", "make", "django", "ng"}
_NAMES = "|".join(re.escape(name) for name in RUNNERS if name not in _NEED_A_VERB)
_NAMED = re.compile(rf"(?:{_NAMES})(?![a-z])|{MAYBE_TESTS.pattern}|(?<![\w-])t\b")
# Whatever follows one of these, it is not run as a command.
_LAUNCHES_NOTHING = re.compile(
    r"\s*(?:#|(?:cat|cd|cp|diff|echo|gh|git|grep|head|ls|mkdir|mv|nl|rg|rm|sed|tail|wc|python3? -c)(?![^ \n;&|]))"
)
_WORDS = r"""(?:[<>]&|[^'"\\`$;&|()<#\n]|'[^']*+'|"(?:[^"\\`$]|\\.|\$(?![({[]))*+"|\\.|\$\w)*+"""
_HERE_DOCUMENT = rf"<< ?'(\w+)'{_WORDS}(?=\n).*?\n\1(?=\n|\Z)"
_PLAIN_COMMAND = re.compile(rf"(?:[ \t]*+#[^\n]*+|{_WORDS}(?:{_HERE_DOCUMENT})?)(?:[;&|\n]|\Z)", re.DOTALL)


def may_name_a_runner(script: str, shell: str, more_commands: Sequence[str]) -> bool:
    text = "".join(_what_may_launch(script)) if shell == "bash" else script
    return bool(more_commands or _NAMED.search(re.sub(r"[\\'\"`]", "", text.lower())))


def _what_may_launch(script: str) -> Iterator[str]:
    """A bash script without commands such as `cat tests/a.py`. From any syntax that is not plain, all of it stays."""
    at = 0
    while at < len(script) and (command := _PLAIN_COMMAND.match(script, at)):
        at = command.end()
        if not _LAUNCHES_NOTHING.match(command[0]):
            yield command[0]
    yield script[at:]
