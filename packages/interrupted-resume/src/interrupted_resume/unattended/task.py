"""What the user asked of `dsh headless`, in a form that can be given to a new dsh."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

_JSON, _SESSION = "--json", "--session-id"
# Each takes a value, and holds for one dsh process only. Newer releases of dsh have them.
_POLICIES = ("--add-dir", "--permission-mode", "--approval-policy")


@dataclass(frozen=True)
class Task:
    words: Sequence[str] = ("-",)  # the task, or `-` for standard input. Flags that we do not know stay here too.
    stdin: bytes = b""
    as_json: bool = False
    policies: Sequence[str] = ()  # flags that every dsh of the job needs, each with its value
    session_id: str | None = None  # a stored session that the user wants the task to go to

    def arguments(self, session_id: str | None) -> list[str]:
        session = [] if session_id is None else [f"{_SESSION}={session_id}"]
        return [*session, *([_JSON] if self.as_json else []), *self.policies, *self.words]


def read_task(arguments: Sequence[str], stdin: BinaryIO) -> Task:
    """Reads `stdin` only where dsh would: a pipe that nobody closes must not hold up a task given as an argument."""
    words: list[str] = []
    policies: list[str] = []
    as_json, session_id = False, None
    rest = iter(arguments)
    for word in rest:
        name, equals, value = word.partition("=")
        if word == "--":
            words += [word, *rest]
        elif word == _JSON:
            as_json = True
        elif name == _SESSION:
            session_id = value if equals else next(rest, "")
        elif name in _POLICIES:
            policies += [word, *islice(rest, 0 if equals else 1)]
        else:
            words.append(word)
    given = [word for word in words if word != "--"]
    is_piped = given == ["-"] or not (given or stdin.isatty())
    return Task(words, stdin.read() if is_piped else b"", as_json, policies, session_id)
