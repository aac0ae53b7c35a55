"""Reads what follows `/rewind`."""

from collections.abc import Sequence
from typing import Any

from dsh_recovery_core import RecoveryError, Text, printable, shorten
from recover_context.engine import UNEXPLAINED_GIT, Point
from recover_context.errors import Code, words

_FORMS = """\
/rewind show <point>
/rewind preview [revert] <point> [everything] [git] [mine|agent]
/rewind <point> [files|conversation] [everything] [git] [mine|agent] [keep|overwrite] [force]
/rewind revert <point> [git] [mine|agent] [keep|overwrite] [force]
/rewind preview undo
/rewind undo|redo [yes] [keep|overwrite] [force]
"""
USAGE = words("slash.usage", forms=_FORMS)
_OPTIONS: dict[str, tuple[str, object]] = {
    "files": ("what", "files"),
    "conversation": ("what", "conversation"),
    "everything": ("scope", "everything"),
    "git": ("git", True),
    "agent-git": ("include", frozenset({UNEXPLAINED_GIT})),
    "keep": ("on_conflict", "keep"),
    "overwrite": ("on_conflict", "overwrite"),
    "force": ("force", True),
    "revert": ("revert", True),
    "yes": ("yes", True),
}
_TAKES = {
    "list": (),
    "show": ("turn",),
    "preview": ("turn", "scope", "git", "include", "whose", "revert"),
    "to": ("turn", "what", "scope", "git", "include", "whose", "on_conflict", "force"),
    "revert": ("turn", "git", "include", "whose", "on_conflict", "force"),
    "undo": ("on_conflict", "force", "yes"),
    "redo": ("on_conflict", "force", "yes"),
}


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """The verb, and the fields of its request."""
    typed = text.lower().split() or ["list"]
    if typed == ["preview", "undo"]:
        return "preview-undo", {}
    verb = typed.pop(0) if typed[0] in _TAKES else "to"
    options: dict[str, Any] = {}
    for word in typed:
        if word in ("mine", "agent") and "whose" in _TAKES[verb]:  # there may be one for each question
            options["whose"] = (*options.get("whose", ()), word)
            continue
        point = Point.parse(word)
        name, value = ("turn", point.turn) if point else _OPTIONS.get(word.removeprefix("--"), ("", None))
        if name not in _TAKES[verb] or name in options:
            raise _misuse(words("slash.misfit", word=printable(shorten(word, 40))))
        options |= {name: value, "step": point.step} if point and point.step else {name: value}
    if "turn" in _TAKES[verb] and not options.get("turn"):
        raise _misuse(words("slash.noTurn"))
    if "include" in options:
        options["git"] = True
    return verb, options | ({"revert": True} if verb == "revert" else {})


def line_for(options: dict[str, Any], answers: Sequence[str]) -> str:
    """The command that carries `options` out, with these answers."""
    given = [word for word, (name, value) in _OPTIONS.items() if name != "revert" and options.get(name) == value]
    point = Point(options["turn"], options.get("step"))
    return " ".join(["/rewind", *["revert"] * ("revert" in options), str(point), *given, *answers])


def _misuse(problem: Text) -> RecoveryError:
    return RecoveryError(Code.BAD_REQUEST, words("slash.misuse", problem=problem, usage=USAGE))
