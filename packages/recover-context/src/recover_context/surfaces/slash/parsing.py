"""Reads what follows `/rewind`."""

from collections.abc import Sequence
from typing import Any

from dsh_recovery_core import RecoveryError, Text, printable, shorten
from recover_context.engine import UNEXPLAINED_GIT, Point, parse_point
from recover_context.errors import Code, words

_FORMS = """\
/rewind show <point>
/rewind preview [revert] <point> [everything] [git] [mine|agent]
/rewind <point> [files|conversation] [everything] [git] [mine|agent] [keep|overwrite] [force]
/rewind revert <point> [git] [mine|agent] [keep|overwrite] [force]
/rewind [preview] switch [<attempt>] [mine|agent] [keep|overwrite] [force]
/rewind mark <name> [<point>|remove]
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
    "remove": ("remove", True),
}
_TAKES = {
    "list": (),
    "show": ("turn",),
    "preview": ("turn", "scope", "git", "include", "whose", "revert"),
    "to": ("turn", "what", "scope", "git", "include", "whose", "on_conflict", "force"),
    "revert": ("turn", "git", "include", "whose", "on_conflict", "force"),
    "switch": ("to", "what", "git", "include", "whose", "on_conflict", "force"),
    "preview-switch": ("to", "git", "include", "whose"),
    "mark": ("turn", "remove"),
    "undo": ("on_conflict", "force", "yes"),
    "redo": ("on_conflict", "force", "yes"),
}


def parse(text: str) -> tuple[str, dict[str, Any]]:
    """The verb, and the fields of its request."""
    typed = text.lower().split() or ["list"]
    if typed == ["preview", "undo"]:
        return "preview-undo", {}
    if typed[:2] == ["preview", "switch"]:
        typed[:2] = ["preview-switch"]
    verb = typed.pop(0) if typed[0] in _TAKES else "to"
    options: dict[str, Any] = {}
    if verb == "mark":
        if not typed:
            raise _misuse(words("slash.noName"))
        options["name"] = typed.pop(0)
    for word in typed:
        if word in ("mine", "agent") and "whose" in _TAKES[verb]:  # there may be one for each question
            options["whose"] = (*options.get("whose", ()), word)
            continue
        name, value = _meaning(word, is_attempt="to" in _TAKES[verb])
        if name not in _TAKES[verb] or name in options:
            raise _misuse(words("slash.misfit", word=printable(shorten(word, 40))))
        options[name] = value
    if "turn" in options:
        point = Point.parse(text := options.pop("turn"))
        options |= {"turn": point.turn, "step": point.step} if point and verb != "mark" else {"at": text}
    elif "turn" in _TAKES[verb] and verb != "mark":
        raise _misuse(words("slash.noTurn"))
    if "include" in options:
        options["git"] = True
    return verb, options | ({"revert": True} if verb == "revert" else {})


def _meaning(word: str, *, is_attempt: bool) -> tuple[str, object]:
    if is_attempt and (number := Point.parse(word)) and not number.step:
        return "to", number.turn
    return ("turn", word) if parse_point(word) else _OPTIONS.get(word.removeprefix("--"), ("", None))


def point_in(options: dict[str, Any]) -> str:
    return options.get("at") or str(Point(options.get("turn", 0), options.get("step")))


def line_for(options: dict[str, Any], answers: Sequence[str]) -> str:
    """The command that carries `options` out, with these answers."""
    given = [word for word, (name, value) in _OPTIONS.items() if name != "revert" and options.get(name) == value]
    where = f"switch {options['to']}" if "to" in options else point_in(options)
    return " ".join(["/rewind", *["revert"] * ("revert" in options), where, *given, *answers])


def _misuse(problem: Text) -> RecoveryError:
    return RecoveryError(Code.BAD_REQUEST, words("slash.misuse", problem=problem, usage=USAGE))
