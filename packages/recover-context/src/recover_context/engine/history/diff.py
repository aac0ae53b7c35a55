"""Diffs of stored content."""

import difflib
import io

from msgspec import Struct

from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import display
from recover_context.engine.model.reasons import Reason
from recover_context.engine.store.blobs import Blobs

_MAX_DIFF = 1 << 20
MAX_DIFF_WORK = 4_000**2  # difflib's time grows with differing lines times all lines; this is about a second


class Diff(Struct, frozen=True, omit_defaults=True):
    """A unified diff from the file as it is to the file as planned, or the reason why there is none."""

    path: str
    text: str = ""
    reason: Reason | None = None


def diff(blobs: Blobs, move: Change) -> Diff:
    path = display(move.path)
    sides = [entry for entry in (move.before, move.after) if entry]
    if any(entry.size > _MAX_DIFF for entry in sides):
        return Diff(path, reason=Reason.TOO_LARGE)
    if any(entry.opaque or blobs.left_out(entry.digest) for entry in sides):
        return Diff(path, reason=Reason.NOT_STORED)
    old, new = (blobs.read(entry.digest) if entry and entry.digest else b"" for entry in (move.before, move.after))
    if b"\0" in old or b"\0" in new:
        return Diff(path, reason=Reason.BINARY)
    a, b = ([line.decode(errors="replace") for line in io.BytesIO(side)] for side in (old, new))
    if len(set(a) ^ set(b)) * min(len(a), len(b)) > MAX_DIFF_WORK:
        return Diff(path, reason=Reason.TOO_LARGE)
    names = (f"a/{path}" if move.before else "/dev/null", f"b/{path}" if move.after else "/dev/null")
    lines = difflib.unified_diff(a, b, *names)
    return Diff(
        path, "".join(each if each[-1] == "\n" else each + "\n\\ No newline at end of file\n" for each in lines)
    )
