"""The one diff: what may be shown of a change to a file, written as a patch that `git apply` takes."""

import base64
import difflib
import hashlib
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from stat import S_ISLNK, S_IXUSR
from typing import Literal, NamedTuple

from msgspec import Struct

from recover_context.engine.history.changes import FileChange
from recover_context.engine.model.files import Entry, Kind, is_outside
from recover_context.engine.model.reasons import Reason
from recover_context.engine.store.blobs import Blobs

_MAX_ON_A_PAGE = 2 << 20  # bytes of one diff
_MAX_WORK = 4_000**2  # difflib's time grows with differing lines times all lines; this is about a second
_CONTEXT = 3
_BINARY_LINE = 52  # bytes; git writes a line's length as one letter
_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_IS_BINARY = re.compile(rb"^(Binary files |GIT binary patch)", re.MULTILINE)

_Stretch = tuple[str, int, int, int, int]
"""As in difflib: a tag, then a range of the old lines and a range of the new ones."""


class Version(NamedTuple):
    mode: int
    content: bytes

    @property
    def git_mode(self) -> bytes:
        return b"120000" if S_ISLNK(self.mode) else b"100755" if self.mode & S_IXUSR else b"100644"


class Diff(Struct, frozen=True, omit_defaults=True):
    """A `Patch`, as JSON has it. `hidden` is rescued content that was not asked for."""

    path: str
    text: str = ""
    reason: Literal["binary", "too-large", "not-stored", "hidden"] | None = None
    hunks: tuple[str, ...] = ()


class Patch(Struct, frozen=True):
    """With a `reason` there is no patch, and `text` is at most the one version that was saved."""

    change: FileChange
    text: bytes = b""
    reason: Reason | None = None
    hidden: bool = False  # it has rescued content, which naming the file would show
    hunks: tuple[str, ...] = ()  # an id for each, if there are several and each can be restored by itself

    def split(self) -> "list[Patch]":
        """One for each of `hunks`. The first has the header."""
        header, *parts = re.split(rb"(?m)^(?=@@ )", self.text)
        return [Patch(self.change, header * (not n) + part) for n, part in enumerate(parts)]

    def as_diff(self) -> Diff:
        name, text = self.change.name, self.text.decode(errors="replace")
        if self.hidden:
            return Diff(name, reason="hidden")
        if self.reason is Reason.BINARY or _IS_BINARY.search(self.text):
            return Diff(name, reason="binary")
        if self.reason is Reason.TOO_LARGE:
            return Diff(name, reason="too-large")
        return Diff(name, text, "not-stored" if self.reason else None, self.hunks)


class _TooLarge(Exception):
    pass


def why_withheld(blobs: Blobs, entry: Entry, *, asked: bool) -> Reason | None:
    """Why this version's content is not given out, if it is not. Every way out of the store asks here.

    An ignored file may hold secrets, so the user must have `asked` for this very file, not for a folder above it.
    """
    if entry.opaque or (entry.is_rescuable and not asked):
        return Reason.of(entry.kind)
    return Reason.NOT_STORED if entry.digest and blobs.left_out(entry.digest) else None


def diff(
    change: FileChange, old: Blobs, new: Blobs, *, asked: bool, binary: bool = False, limited: bool = False
) -> Patch:
    """`old` and `new` hold the two versions. `limited` is for a page, which cannot take a diff of any size."""
    if is_outside(change.path) and not asked:  # no rule of the user's says whether it is a secret
        return Patch(change, reason=Reason.OUTSIDE, hidden=True)
    sides = [(blobs, entry) for blobs, entry in ((old, change.before), (new, change.after)) if entry]
    saved = [side for side in sides if not why_withheld(*side, asked=True)]
    reason = next(filter(None, (why_withheld(*side, asked=asked) for side in sides)), None)
    rescued = [(blobs, entry) for blobs, entry in saved if entry.is_rescuable]
    if reason and not (asked and rescued):
        return Patch(change, reason=reason, hidden=bool(rescued))
    if reason:  # the other version was never read, so there is nothing to compare this one with
        [(blobs, entry)] = rescued
        return Patch(change, _unchanged(blobs.read(entry.digest)) if entry.size <= _MAX_ON_A_PAGE else b"", reason)
    before, after = (entry.size if entry else 0 for entry in (change.before, change.after))
    if not (limited and abs(before - after) > _MAX_ON_A_PAGE):  # which spares reading a huge new file
        with suppress(_TooLarge):
            versions = _version(old, change.before), _version(new, change.after)
            text = patch(change.path, *versions, binary=binary, rough=not limited)
            if not (limited and len(text) > _MAX_ON_A_PAGE):
                return Patch(change, text, hunks=_hunk_ids(change, text))
    return Patch(change, reason=Reason.TOO_LARGE)


def _hunk_ids(change: FileChange, text: bytes) -> tuple[str, ...]:
    """An id names both versions, so it fits no hunk of a file that has changed since."""
    old, new, count = change.before, change.after, text.count(b"\n@@ ")
    if count < 2 or not (old and new and old.kind is new.kind is Kind.FILE) or is_outside(change.path):
        return ()
    versions = hashlib.sha256(old.digest + new.digest).hexdigest()[:16]
    return tuple(f"{versions}-{number}" for number in range(1, count + 1))


def with_hunks(before: bytes, after: bytes, applied: Sequence[bool]) -> bytes:
    """`before`, with some hunks of its patch to `after`."""
    a, b = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    lines, done = list[bytes](), 0
    for hunk, is_applied in zip(_grouped(a, b, True), applied, strict=True):
        if is_applied:
            (_, a_start, _, b_start, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
            lines += a[done:a_start] + b[b_start:b_end]
            done = a_end
    return b"".join(lines + a[done:])


def _version(blobs: Blobs, entry: Entry | None) -> Version | None:
    return Version(entry.mode, blobs.read(entry.digest)) if entry else None


def _unchanged(content: bytes) -> bytes:
    """A hunk that has every line, and changes none."""
    lines = [] if b"\0" in content else [b" %s\n" % line.removesuffix(b"\n") for line in io.BytesIO(content)]
    return b"@@ -1,%d +1,%d @@\n%s" % (len(lines), len(lines), b"".join(lines)) if lines else b""


def patch(path: bytes, old: Version | None, new: Version | None, *, binary: bool = True, rough: bool = True) -> bytes:
    """Empty if git would see no difference. Without `binary`, a binary file is only named.

    Where difflib would take too long, a `rough` patch replaces all that may differ in one hunk.
    """
    if old and new and S_ISLNK(old.mode) != S_ISLNK(new.mode):
        return patch(path, old, None, binary=binary) + patch(path, None, new, binary=binary)
    a, b = _quoted(b"a/" + path), _quoted(b"b/" + path)
    before, after = old.content if old else b"", new.content if new else b""
    header = _mode_lines(old, new)
    if before == after:
        return b"diff --git %s %s\n%s" % (a, b, header) if header else b""
    header = b"diff --git %s %s\n%s" % (a, b, header)
    a, b = a if old else b"/dev/null", b if new else b"/dev/null"
    if b"\0" not in before and b"\0" not in after:
        a, b = (name + b"\t" * (b" " in name) for name in (a, b))  # shows where a name with spaces ends
        return header + b"--- %s\n+++ %s\n" % (a, b) + b"".join(_hunks(before, after, rough))
    if not binary:
        return header + b"Binary files %s and %s differ\n" % (a, b)
    index = b"index %s..%s\n" % (_object_id(old), _object_id(new))
    return header + index + b"GIT binary patch\n" + _literal(after) + _literal(before)


def _mode_lines(old: Version | None, new: Version | None) -> bytes:
    if old and new:
        return b"" if old.git_mode == new.git_mode else b"old mode %s\nnew mode %s\n" % (old.git_mode, new.git_mode)
    if old:
        return b"deleted file mode %s\n" % old.git_mode
    return b"new file mode %s\n" % new.git_mode if new else b""


def _quoted(name: bytes) -> bytes:
    """git's quoting. A name that is valid UTF-8, with no control character, stays readable."""
    if name.decode(errors="replace").encode() == name and not re.search(rb'[\0-\x1f\x7f"\\]', name):
        return name
    return b'"%s"' % re.sub(rb'[^ -~]|["\\]', lambda found: b"\\%03o" % found[0][0], name)


def _hunks(before: bytes, after: bytes, rough: bool) -> Iterator[bytes]:
    a, b = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    for hunk in _grouped(a, b, rough):
        (_, a_start, _, b_start, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        yield b"@@ -%s +%s @@\n" % (_range(a_start, a_end - a_start), _range(b_start, b_end - b_start))
        for tag, a_from, a_to, b_from, b_to in hunk:
            lines = [(b" " if tag == "equal" else b"-") + line for line in a[a_from:a_to]]
            lines += [] if tag == "equal" else [b"+" + line for line in b[b_from:b_to]]
            yield from (line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _grouped(a: list[bytes], b: list[bytes], rough: bool) -> Iterator[list[_Stretch]]:
    """The stretches of each hunk."""
    # The equal lines at both ends are set aside first, so that a small change to a huge file is quick.
    head = _equal_start(a, b)
    tail = _equal_start(a[head:][::-1], b[head:][::-1])
    a_end, b_end = len(a) - tail, len(b) - tail
    old, new = a[head:a_end], b[head:b_end]
    stretches: list[_Stretch] = [("replace", head, a_end, head, b_end)]
    if len(set(old) ^ set(new)) * min(len(old), len(new)) <= _MAX_WORK:
        found = difflib.SequenceMatcher(None, old, new).get_opcodes()
        stretches = [(tag, head + i, head + j, head + k, head + m) for tag, i, j, k, m in found]
    elif not rough:
        raise _TooLarge
    start, trailing = max(0, head - _CONTEXT), min(tail, _CONTEXT)
    hunk: list[_Stretch] = [("equal", start, head, start, head)]
    for tag, i, j, k, m in stretches:
        if tag == "equal" and j - i > 2 * _CONTEXT:
            yield [*hunk, (tag, i, i + _CONTEXT, k, k + _CONTEXT)]
            hunk = [(tag, j - _CONTEXT, j, m - _CONTEXT, m)]
        else:
            hunk.append((tag, i, j, k, m))
    yield [*hunk, ("equal", a_end, a_end + trailing, b_end, b_end + trailing)]


def _equal_start(a: list[bytes], b: list[bytes]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _range(start: int, length: int) -> bytes:
    return b"%d" % (start + 1) if length == 1 else b"%d,%d" % (start + bool(length), length)


def _object_id(version: Version | None) -> bytes:
    if version is None:
        return b"0" * 40
    data = b"blob %d\0%s" % (len(version.content), version.content)
    return hashlib.sha1(data, usedforsecurity=False).hexdigest().encode()


def _literal(content: bytes) -> bytes:
    packed, lines = zlib.compress(content), []
    for start in range(0, len(packed), _BINARY_LINE):
        piece = packed[start : start + _BINARY_LINE]
        letter = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        lines.append(b"%c%s\n" % (letter, base64.b85encode(piece, pad=True)))
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))
