"""A package's messages: `messages/en.json` and `zh.json`, which the browser reads too.

Each maps a key to a text with `{parameters}`. A key that ends in `.one` is the singular, used when `n` is 1.
"""

import re
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

Language = Literal["en", "zh"]

reader: ContextVar[Language | None] = ContextVar("reader", default=None)  # of the route or command being served
PARAMETER = re.compile(r"\{(\w+)\}")
_COMMA: dict[Language, str] = {"en": ", ", "zh": "、"}


class Text:
    """A message whose language is chosen when it is shown. `str()` gives the English."""

    def __init__(self, catalogue: "Catalogue", key: str, params: dict[str, object]) -> None:
        self._catalogue = catalogue
        self.key = key
        self.params = params

    def say(self, language: Language) -> str:
        texts = self._catalogue.texts(language)
        template = (self.params.get("n") == 1 and texts.get(f"{self.key}.one")) or texts[self.key]
        return PARAMETER.sub(lambda found: self._parameter(found[1], language), template)

    def _parameter(self, name: str, language: Language) -> str:
        value = self.params[name]
        return f"{value:,}" if name == "n" and isinstance(value, int) else say(value, language)

    def __str__(self) -> str:
        return self.say("en")

    def __repr__(self) -> str:
        return f"Text({self.key!r}, {self.params!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and (self.key, self.params) == (other.key, other.params)

    def __hash__(self) -> int:
        return hash(self.key)


class Catalogue:
    """The messages in the `messages` folder of `package`. Call it with a key and its parameters to get a `Text`."""

    def __init__(self, package: Path) -> None:
        self._folder = package / "messages"

    def __call__(self, key: str, /, **params: object) -> Text:
        return Text(self, key, params)

    def __contains__(self, key: str) -> bool:
        return key in self.texts("en")

    def texts(self, language: Language) -> dict[str, str]:
        return _read(self._folder / f"{language}.json")


def say(value: object, language: Language) -> str:
    """A `Text` in `language`, a list or tuple with that language's commas, and anything else as it is."""
    if isinstance(value, list | tuple):
        return _COMMA[language].join(say(each, language) for each in value)
    return value.say(language) if isinstance(value, Text) else str(value)


@cache
def _read(path: Path) -> dict[str, str]:
    return msgspec.json.decode(path.read_bytes(), type=dict[str, str])


words = Catalogue(Path(__file__).parent / "bridge" / "shim")
"""Core's own. They are in the shim, which the npm package ships alone and which must speak while Python is down."""
