"""Takes the agent's change out of a file that someone else has also changed, by a three-way merge.

Only edits of the very same lines clash. `git merge-file` would also refuse edits of neighbouring lines, and to settle
such a conflict would give up a line that nobody else touched.
"""

from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from msgspec.structs import replace

from recover_context.engine.model.files import Entry
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Side
from recover_context.engine.store.blobs import Blobs

_MAX_SIZE = 8 << 20
_MAX_LINES = 50_000  # from a version's first changed line to its last


class _Edit(NamedTuple):
    """Lines `start` up to `end` of the base give way to `lines`."""

    start: int
    end: int
    side: Side
    lines: list[bytes]


class _TooLarge(Exception):
    pass


def merge(blobs: Blobs, base: Entry, ours: Entry, theirs: Entry, winner: Side | None) -> Entry | Reason:
    """Store the merged file and return its entry, or return the reason for the conflict."""
    if any(entry.size > _MAX_SIZE or blobs.left_out(entry.digest) for entry in (base, ours, theirs)):
        return Reason.NO_MERGE
    contents = [blobs.read(entry.digest) for entry in (base, ours, theirs)]
    if any(b"\0" in content for content in contents):
        return Reason.BINARY
    try:
        merged = merge_texts(contents[0], contents[1], contents[2], winner)
    except _TooLarge:
        return Reason.NO_MERGE
    if merged is None:
        return Reason.SAME_LINES
    return replace(ours, size=len(merged), digest=blobs.put_stream([merged]))


def merge_texts(base: bytes, ours: bytes, theirs: bytes, winner: Side | None = None) -> bytes | None:
    """`base` with the edits of both sides. Where they clash, the `winner`'s count; with none, the result is None."""
    lines = base.splitlines(keepends=True)
    result, done = list[bytes](), 0
    for group in _overlapping(sorted(_edits(lines, ours, "ours") + _edits(lines, theirs, "theirs"))):
        start, end = group[0].start, max(each.end for each in group)
        sides = {each.side for each in group}
        versions = {side: _applied(lines, start, end, [each for each in group if each.side == side]) for side in sides}
        if len(sides) == 1 or versions["ours"] == versions["theirs"]:
            result += lines[done:start] + versions[group[0].side]
        elif winner:
            result += lines[done:start] + versions[winner]
        else:
            return None
        done = end
    result += lines[done:]
    # One side's last line may have no ending, and be the last no longer.
    return b"".join([line if line.endswith((b"\n", b"\r")) else line + b"\n" for line in result[:-1]] + result[-1:])


def _edits(base: list[bytes], text: bytes, side: Side) -> list[_Edit]:
    lines = text.splitlines(keepends=True)
    head = _in_common(base, lines)
    tail = _in_common(base[head:][::-1], lines[head:][::-1])
    old, new = base[head : len(base) - tail], lines[head : len(lines) - tail]
    if max(len(old), len(new)) > _MAX_LINES:
        raise _TooLarge
    found = []
    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace" and end - start == last - first:  # line for line, so each can be settled by itself
            pairs = enumerate(zip(old[start:end], new[first:last], strict=True), head + start)
            found += [_Edit(number, number + 1, side, [after]) for number, (before, after) in pairs if before != after]
        elif tag != "equal":
            found.append(_Edit(head + start, head + end, side, new[first:last]))
    return found


def _in_common(a: list[bytes], b: list[bytes]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


def _overlapping(edits: list[_Edit]) -> list[list[_Edit]]:
    """Two insertions at one place overlap too, since their order is unknown."""
    groups, end = list[list[_Edit]](), 0
    for edit in edits:
        if groups and (edit.start < end or edit.start == edit.end == groups[-1][-1].start):
            groups[-1].append(edit)
        else:
            groups.append([edit])
        end = max(end, edit.end)
    return groups


def _applied(base: list[bytes], start: int, end: int, edits: list[_Edit]) -> list[bytes]:
    result = []
    for edit in edits:
        result += base[start : edit.start] + edit.lines
        start = edit.end
    return result + base[start:end]
