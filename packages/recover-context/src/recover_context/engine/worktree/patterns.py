"""One ignore file, matched as git does: on bytes, against the entry itself, and the last matching line wins."""

import re
from codecs import BOM_UTF8
from contextlib import suppress

from recover_context.engine.model.files import parents, split

_CLASSES = {
    b"alnum": rb"0-9A-Za-z",
    b"alpha": rb"A-Za-z",
    b"blank": rb" \t",
    b"cntrl": rb"\x00-\x1f\x7f",
    b"digit": rb"0-9",
    b"graph": rb"!-~",
    b"lower": rb"a-z",
    b"print": rb" -~",
    b"punct": rb"!-/:-@\[-`{-~",
    b"space": rb" \t\n\r",
    b"upper": rb"A-Z",
    b"xdigit": rb"0-9A-Fa-f",
}
# Brackets, escapes, and the bytes that pathspec would strip as white space.
_DIVERGENT = re.compile(rb"\[[!^]?+\]?+(?:\[:[^\]]*:\]|\\.|[^\]\\])*+\]|\\.|[\[\\\x00-\x20\x85\xa0]", re.DOTALL)
_MEMBER = re.compile(rb"\[:([^\]]*):\]|(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_UNPADDED = re.compile(rb"(?: *(?:\\.?|[^ \\]))*", re.DOTALL)


class Patterns:
    def __init__(self, text: bytes, *, ignore_case: bool = False) -> None:
        self._ignores: list[bool] = []
        lines: list[tuple[int, bytes, bool, bool]] = []
        for raw in text.removeprefix(BOM_UTF8).split(b"\n"):
            unpadded = _UNPADDED.match(raw.removesuffix(b"\r"))
            line = unpadded[0] if unpadded else b""
            glob = line.removeprefix(b"!").removesuffix(b"/")
            if not glob or line.startswith(b"#"):
                continue
            with suppress(ValueError):  # git lets a malformed line match nothing
                lines.append((len(self._ignores), _translate(glob.removeprefix(b"/")), b"/" in glob, line[-1:] == b"/"))
                self._ignores.append(not line.startswith(b"!"))
        self._matchers = {
            (folder, anchored): _Alternatives(
                [(number, regex) for number, regex, slash, only in lines if slash == anchored and (folder or not only)],
                re.DOTALL | (re.IGNORECASE if ignore_case else 0),
            )
            for folder in (False, True)
            for anchored in (False, True)
        }

    def verdict(self, path: bytes, name: bytes, folder: bool) -> bool | None:
        """Whether `path`, relative to the ignore file, is ignored; `None` if no line speaks of it."""
        if not self._ignores:
            return None
        line = max(self._matchers[folder, False].last(name), self._matchers[folder, True].last(path))
        return None if line < 0 else self._ignores[line]

    def covers(self, path: bytes, folder: bool) -> bool:
        """Whether the lines match `path`, or a folder above it."""
        if not self._ignores:
            return False
        above = any(self.verdict(each, split(each)[1], True) for each in parents(path))
        return above or bool(self.verdict(path, split(path)[1], folder))


class _Alternatives:
    """Many lines in one regular expression, last line first."""

    def __init__(self, lines: list[tuple[int, bytes]], flags: int) -> None:
        self._numbers = [number for number, _ in reversed(lines)]
        self._match = re.compile(b"|".join(b"%s\\Z()" % regex for _, regex in reversed(lines)), flags).match

    def last(self, text: bytes) -> int:
        match = self._match(text)
        return self._numbers[match.lastindex - 1] if match and match.lastindex else -1


def _translate(glob: bytes) -> bytes:
    """pathspec compiles the line, with a placeholder for each part that it would read differently from git."""
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern  # not until there is a workspace

    parts = (_translate_part(part) for part in _DIVERGENT.findall(glob))
    plain = re.sub(rb"\*{3,}", b"**", b"/" + _DIVERGENT.sub(b"\0", glob))
    if b"//" in plain + b"/":
        raise ValueError("no path has an empty name")
    # For a last `*` or `**`, pathspec matches only a path's start. It is the entry itself that must match.
    plain = re.sub(rb"/\*\Z", b"/?*", re.sub(rb"/\*\*\Z", b"/**/*", plain))
    regex, _ = GitIgnoreBasicPattern.pattern_to_regex(plain)
    return re.sub(b"\0", lambda _: next(parts), regex or b"(?!)")


def _translate_part(part: bytes) -> bytes:
    if part in (b"[", b"\\"):
        raise ValueError("unfinished bracket or escape")
    if not part.startswith(b"["):
        return re.escape(part[-1:])
    negated = part[1] in b"!^"
    members = b"".join(_translate_member(match) for match in _MEMBER.finditer(part[1 + negated : -1]))
    return b"(?!/)[%s%s]" % (b"^" if negated else b"", members)


def _translate_member(match: re.Match[bytes]) -> bytes:
    name, low, high = match.groups()
    if name is None:
        return b"\\x%02x-\\x%02x" % (low[-1], max(low[-1], (high or low)[-1]))
    if name not in _CLASSES:
        raise ValueError("unknown character class")
    return _CLASSES[name]
