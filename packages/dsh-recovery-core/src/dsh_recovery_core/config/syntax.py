"""From a config file's bytes to its values, with errors that name the cause."""

import re
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dsh_recovery_core.errors import RecoveryError
from dsh_recovery_core.text import printable, shorten

MAX_CONFIG_BYTES = 1 << 20
_MAX_KEY_PARTS = 32
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_KEY_PARTS}}}""")


def read_text(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise mistake(path, "the file is larger than the limit of 1 MiB.")
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise mistake(path, "the file is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise mistake(path, f"cannot be read: {error}") from None


def parse(path: Path, text: str, parser: Callable[[str], object] | None = None) -> dict[str, Any]:
    """`parser` is for a file that is not TOML."""
    try:
        document = (parser or _parse_toml)(text) if text else {}
    except (ValueError, RecursionError) as error:
        raise mistake(path, f"cannot be read: {shorten(str(error), 380)}") from None
    if not isinstance(document, dict):
        raise mistake(path, "expected an object of keys and values.")
    return document


def mistake(path: Path, problem: str) -> RecoveryError:
    return RecoveryError("bad-config", f"{path}: {problem}")


def brief(text: str) -> str:
    """A key or value of the user's, short enough for a message."""
    return text if len(text) <= 100 else shorten(text, 100)


def _parse_toml(text: str) -> object:
    # tomllib's memory use grows with the square of a key's parts: `a.a.a…` of 40 KB takes gigabytes.
    if found := _DEEP_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"line {line} has a key with more than {_MAX_KEY_PARTS} parts.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, at, position = str(error).rpartition(" (at ")
        raise ValueError(f"{shorten(cause, 150)}{at}{position}.{_quote(text, position)}") from None


def _quote(text: str, position: str) -> str:
    """The line of a syntax error. A curly quote or a full-width comma looks right, so it is named."""
    found = re.match(r"line (\d+), column (\d+)", position)
    if found is None:  # the end of the file
        return ""
    line = text.split("\n")[int(found[1]) - 1]
    quoted, char = f" That line is `{printable(brief(line))}`.", line[int(found[2]) - 1 :][:1]
    if char.isascii():
        return quoted
    name = unicodedata.name(char, "unnamed").lower()
    return f"{quoted} It has {printable(char)} ({name}), where TOML needs an ASCII character."
