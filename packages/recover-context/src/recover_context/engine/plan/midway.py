"""Offers the versions that a command replaced while it ran. Each comes back as a file of its own, if it is ticked."""

import posixpath
from collections.abc import Container, Iterator, Sequence

from recover_context.engine.model.changes import Change, Changeset
from recover_context.engine.model.files import is_named, same, tidy
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict, checked

_MAX_NAMES = 1000  # in a folder that is not entered, none is known to be free


def offers(
    changesets: Sequence[Changeset], selection: Selection, present: Present, taken: Container[bytes]
) -> list[Verdict]:
    """`taken` holds the paths that the plan has a verdict on."""
    only, found = set(map(tidy, selection.only)), dict[bytes, Verdict]()
    for changeset in () if selection.switching or selection.undoing else filter(selection.concerns, changesets):
        for version in (each for each in changeset.changes if each.is_midway):
            for path in _names_for(version.path):
                if same(now := present.get(path), version.after):
                    break  # it has been brought back
                if not (now or path in found or path in taken):
                    if not only or is_named(version.path, only) or is_named(path, only):
                        offer = Verdict("kept", Change(path, None, version.after), None, Reason.SAVED_MIDWAY)
                        found[path] = checked(offer, present)
                    break
    return list(found.values())


def _names_for(path: bytes) -> Iterator[bytes]:
    stem, extension = posixpath.splitext(path)
    yield path
    for number in range(1, _MAX_NAMES):
        yield stem + b".saved" + (b"-%d" % number) * (number > 1) + extension
