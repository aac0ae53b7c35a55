"""The language of a reply. The command line is English, and `/rewind` follows the browser."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from dsh_recovery_core import Language, Recovery, RecoveryError
from recover_context.engine import Point

_STRINGS = Path(__file__).parent.parent / "ui" / "strings"
_ENTRY = re.compile(r"^  '?([\w.-]+)'?: \['.*', '(.*)'\],$", re.MULTILINE)
_DETAIL = re.compile(r"(?:^Cannot restore |: )(.*?)\.?$", re.DOTALL)  # as in `explain`, in `ui/wording.js`


@dataclass(frozen=True)
class Say:
    language: Language

    def __call__(self, english: str, chinese: str) -> str:
        return chinese if self.language == "zh" else english

    def as_ui(self, english: str, key: str, **values: object) -> str:
        """Where the web UI says the same, its Chinese text is used."""
        return _ui_texts()[key].format(**values) if self.language == "zh" else english

    def point(self, point: Point) -> str:
        return point.words.say(self.language)

    def failure(self, code: str, message: str) -> str:
        if self.language == "en":
            return message
        key = f"error.{code}" if f"error.{code}" in _ui_texts() else "error.other"
        detail = _DETAIL.search(message)
        return self.as_ui(message, key, message=message, detail=detail[1] if detail else code)

    def error(self, error: RecoveryError) -> "Worded":
        if isinstance(error, Worded):
            return error
        return Worded(error.code, self.failure(error.code, error.message), status=error.status)


ENGLISH = Say("en")


class Worded(RecoveryError):
    """A refusal that is already in the reader's language."""


def browser_languages(_: Recovery) -> dict[str, Language]:
    """By session, of the tab that last asked for its state. dsh does not send a language with a command."""
    return {}


@cache
def _ui_texts() -> dict[str, str]:
    return {key: text for file in _STRINGS.glob("*.js") for key, text in _ENTRY.findall(file.read_text("utf-8"))}
