"""The words of a command, after the shell has removed the quotes.

A word is a string in which control characters mark what the shell would still expand. So a piece of a word, such as
the value in `--output=$X`, keeps its marks.
"""

import glob
import posixpath
import re

Words = tuple[str, ...]

UNKNOWN = "\x01"  # comes before the text of an expansion whose value is not known
HOME = "\x02"
START = "\x03"  # the folder where the command starts
LIST = "\x10"  # joins the items of PowerShell's `a, b`
_WILDCARDS = "\x04\x05\x06"  # an unquoted `*`, `?` and `[`
MARKS = re.compile("[\x00-\x06\x0e-\x11]")

_MARK_WILDCARDS = str.maketrans("*?[", _WILDCARDS)
_SHOW_WILDCARDS = str.maketrans(_WILDCARDS, "*?[")
_PLAIN = _SHOW_WILDCARDS | str.maketrans({UNKNOWN: "", HOME: "~", START: ".", LIST: ","})
_ROOTED = re.compile(rf"[/{HOME}{START}]|[A-Za-z]:/")
_INSTALLED = re.compile(r"(?:(?:/usr(?:/local)?|/opt/homebrew)?/s?bin/)?(?:[\w:-]+(?:\.\d+|\.exe|\.tool)?)")


class Unreadable(Exception):
    """The command is too long or too deep, or does not parse."""


def wild(text: str) -> str:
    return text.translate(_MARK_WILDCARDS)


def literal(word: str) -> str:
    return word.translate(_SHOW_WILDCARDS)


def plain(word: str) -> str:
    return word.translate(_PLAIN)


def is_pattern(word: str) -> bool:
    return any(mark in word for mark in _WILDCARDS)


def join(folder: str, word: str) -> str:
    """Where `word` leads from `folder`. Both may be unknown, and then so is the result."""
    path = word if _ROOTED.match(word) else f"{folder}/{word}"
    if UNKNOWN in path or HOME in path[1:] or START in path[1:] or re.match(f"[{HOME}{START}][^/]", path):
        return UNKNOWN
    if path[0] in (HOME, START):
        return f"{path[0]}/{posixpath.normpath(path[1:].lstrip('/'))}"
    return posixpath.normpath(path)


def public(path: str) -> str:
    """A result of `join`, in the form that a `Write` has."""
    if is_pattern(path):
        path = glob.escape(path).translate(_SHOW_WILDCARDS)
    if path[0] == HOME:
        return "~/" if path[2:] == "." else f"~/{path[2:]}"
    if path[0] == START:
        return f"./{path[2:]}" if path[2] == "~" else path[2:]
    return path


def program_name(word: str) -> str:
    """A program's plain name: `./.venv/bin/Python3.12.exe` gives `python`, and `vitest@latest` gives `vitest`."""
    name = re.sub(r"\.(?:exe|cmd|bat|ps1|phar)$|(?<=.)@.*", "", re.split(r"[/\\]", plain(word))[-1].lower())
    if re.fullmatch(r"(?:python|pypy)[\d.]*|py|\$\{?py(?:thon)?\w*\}?", name):
        return "python"
    return "pip" if re.fullmatch(r"pip[\d.]+", name) else name


def is_installed(word: str) -> bool:
    """Whether the word names a program of the system. `./cat` could be anything."""
    return _INSTALLED.fullmatch(word) is not None
