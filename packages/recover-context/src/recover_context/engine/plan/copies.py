"""A file that the agent made may be the user's own file under a new name, as after `mv .env .env.bak`."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from recover_context.engine.model.changes import Change, Changeset, PathHistory, not_reversed
from recover_context.engine.model.files import hides_children, is_folder, same, split
from recover_context.engine.model.reasons import Reason
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict

_Sign = tuple[bytes, bytes] | bytes | int  # what a file is recognised by: its digest and name, its digest, or its size


def spare_only_copies(
    verdicts: dict[bytes, Verdict], histories: dict[bytes, PathHistory], present: Present
) -> dict[bytes, Verdict]:
    """Keep each file that is likely to be a copy of something that cannot be restored.

    Such content may never have been read. But a rename keeps size and mtime; a backup keeps size and a similar name.
    """
    marks: dict[int, set[bytes | int]] = {}  # by size: the digests, mtimes and names of unrestorable files
    blind: set[int] = set()  # the changesets that removed a folder whose content is unknown
    for move in (verdict.move for verdict in verdicts.values() if verdict.group == "not-restorable"):
        if hides_children(lost := move.after):
            blind.update(() if move.before else move.reverses[-1:])
        elif lost and lost.size:
            marks.setdefault(lost.size, set()).update([lost.digest or lost.mtime, *_words(move.path)[:1]])

    def is_copy(move: Change) -> bool:
        now = move.before
        if move.after or now is None or is_folder(now):
            return False
        known = marks.get(now.size)
        if known and not known.isdisjoint([now.digest, present.mtime(move.path), *_words(move.path)]):
            return True
        return not blind.isdisjoint(move.reverses[:1])

    arrived = {path for path, each in histories.items() if any(change.moved_in for _, change in not_reversed(each))}
    changesets = {changeset.id: changeset for each in histories.values() for changeset, _ in each} if arrived else {}
    arrived = with_later_names(arrived, (changesets[number] for number in sorted(changesets)))
    planned = (each for each in verdicts.values() if each.group == "change" and each.move.before)
    at_risk = [each for each in planned if each.move.path in arrived or is_copy(each.move)]
    return verdicts | {each.move.path: replace(each, group="kept", reason=Reason.ONLY_COPY) for each in at_risk}


def with_later_names(paths: set[bytes], changesets: Iterable[Changeset]) -> set[bytes]:
    """`paths`, and every path that one of them may have been renamed to."""
    paths = set(paths)
    for changeset in changesets if paths else ():
        files = [each for each in changeset.changes if each.after and not is_folder(each.after)]
        for gone in [each.before for each in changeset.changes if each.path in paths and each.after is None]:
            alike = [each.path for each in files if same(each.after, gone)]
            # A file that was also edited cannot be told from the other new files, so all of them count.
            paths.update(alike or (each.path for each in files if each.before is None))
    return paths


def with_origins(verdicts: dict[bytes, Verdict], changesets: Iterable[Changeset]) -> dict[bytes, Verdict]:
    """Note where each renamed file came from, so that the planner keeps it unless it is put back there."""
    origins: dict[bytes, frozenset[bytes]] = {}
    for changeset in changesets:
        pairs = list(_renames(changeset))
        explained = {path for pair in pairs for path in pair}
        pairs += filter(explained.isdisjoint, _edited_renames(changeset))
        origins |= {new: frozenset([old, *origins.get(old, ()), *origins.get(new, ())]) for old, new in pairs}
    return verdicts | {path: replace(verdicts[path], origins=origins[path]) for path in origins.keys() & verdicts}


def _renames(changeset: Changeset) -> Iterator[tuple[bytes, bytes]]:
    """Each pair of paths where the first lost the content that the second gained."""
    gained = [(each.path, each.after) for each in changeset.changes if each.after and each.after.size]
    lost: dict[_Sign, bytes] = {}
    for change in changeset.changes if gained else ():
        if (old := change.before) and old.digest and not (change.after and change.after.digest == old.digest):
            lost |= dict.fromkeys([(old.digest, split(change.path)[1]), old.digest, old.size], change.path)
    for path, new in gained if lost else ():
        # Among equal files, prefer the one of the same name. An ignored file is not read, so only its size is known.
        signs: list[_Sign] = [(new.digest, split(path)[1]), new.digest] if new.digest else [new.size]
        if origin := next((lost[sign] for sign in signs if lost.get(sign, path) != path), None):
            yield origin, path


def _edited_renames(changeset: Changeset) -> list[tuple[bytes, bytes]]:
    """If just one stored file went, each new file of about its size may be that one, renamed and edited."""
    gone = [
        (each.path, old.size) for each in changeset.changes if (old := each.before) and old.digest and not each.after
    ]
    if len(gone) != 1:
        return []
    [(origin, size)] = gone
    made = ((each.path, each.after.size) for each in changeset.changes if each.after and not each.before)
    return [(origin, path) for path, new_size in made if size / 2 <= new_size <= size * 2]


def moved(changesets: Iterable[Changeset]) -> set[bytes]:
    """The files that seem to have been renamed: each appeared just as a file of the same size went."""
    found: set[bytes] = set()
    for changeset in changesets:
        gone = {change.before.size for change in changeset.changes if change.before and not change.after} - {0}
        found.update(
            each.path for each in changeset.changes if each.after and not each.before and each.after.size in gone
        )
    return found


def _words(path: bytes) -> list[bytes]:
    return re.findall(rb"[^._~ -]+", split(path)[1])
