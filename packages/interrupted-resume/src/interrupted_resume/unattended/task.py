"""What the user asked of `dsh headless`, in a form that can be given to a new dsh."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

_JSON, _SESSION = "--json", "--session-id"
# Each takes a value, and holds for one dsh process only. Newer releases of dsh have them.
_POLICIES = ("--add-dir", "--permission-mode", "--approval-policy")


@dataclass(frozen=True)
class Task:
    words: Sequence[str] = ("-",)  # `-` for standard input; or, beside a flag that we do not know, all as it was typed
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
    flags_end = words.index("--") if "--" in words else len(words)
    given = words[:flags_end] + words[flags_end + 1 :]
    if given and "-" not in given and not any(word.startswith("-") for word in words[:flags_end]):
        # dsh gets the task on standard input, because no command line of Windows carries every text unchanged.
        return Task(["-"], os.fsencode(" ".join(given)), as_json, policies, session_id)
    is_piped = given == ["-"] or not (given or stdin.isatty())
    return Task(words, stdin.read() if is_piped else b"", as_json, policies, session_id)
