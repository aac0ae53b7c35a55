"""Offers the versions that a command replaced while it ran. Each comes back as a file of its own, if it is ticked."""

import posixpath
from collections.abc import Container, Iterator, Sequence

from recover_context.engine.model.changes import Change, Changeset
from recover_context.engine.model.files import display, is_named, same, tidy
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict

_MAX_NAMES = 1000  # in a folder that is not entered, none is known to be free


def offers(
    changesets: Sequence[Changeset], selection: Selection, present: Present, taken: Container[bytes]
) -> list[Verdict]:
    """`taken` holds the paths that the plan has a verdict on. To ask for only a version's new name is to tick it."""
    if selection.switching or selection.undoing:
        return []
    changes = [change for each in filter(selection.concerns, changesets) for change in each.changes]
    versions = {(each.path, each.after.digest): each for each in changes if each.is_midway and each.after}
    if not versions:
        return []
    # A version has the same name whichever paths are asked for.
    used = {c.path for each in changesets if each.author.kind != "rewind" for c in each.changes if not c.is_midway}
    only, found = set(map(tidy, selection.only)), []
    for (original, digest), version in versions.items():
        for path in () if present.left_out(digest) else _names_for(original):
            if same(now := present.get(path), version.after):
                break  # it has been brought back
            if not (now or path in used or path in taken):
                used.add(path)
                move = Change(path, None, version.after)
                if display(path) in only:
                    found.append(Verdict("change", move, None))
                elif not only or is_named(original, only):
                    found.append(Verdict("kept", move, None, Reason.SAVED_MIDWAY))
                break
    return found


def _names_for(path: bytes) -> Iterator[bytes]:
    stem, extension = posixpath.splitext(path)
    yield path
    for number in range(1, _MAX_NAMES):
        yield stem + b".saved" + (b"-%d" % number) * (number > 1) + extension
