"""Units: paths that are only valid together. A unit is restored whole or left whole, and is one row in a preview.

Each member keeps its own verdict, but all of them get the same group, reason and `unit`.
"""

from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from recover_context.engine.landmarks import database_of, is_database_folder
from recover_context.engine.model.changes import Change, PathHistory, not_reversed
from recover_context.engine.model.files import Entry, Kind, is_folder, join, parents, same, split, within
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Unit, Verdict, checked
from recover_context.folder_roles import is_version_control

Verdicts = dict[bytes, Verdict]
Histories = dict[bytes, PathHistory]

_WORST_FIRST = ("not-restorable", "conflict", "kept", "change")


def bind(verdicts: Verdicts, histories: Histories, selection: Selection, present: Present) -> Verdicts:
    """`verdicts`, with the members of each unit judged as one."""
    verdicts = dict(verdicts)
    _bind_checkouts(verdicts, present)
    for unit, members in _databases(histories, present).items():
        if not any(verdicts[path].unit for path in members if path in verdicts):
            alone = {path: verdicts.pop(path) for path in members if path in verdicts}
            verdicts |= _judge_database(unit, alone, {path: histories[path] for path in members}, selection, present)
    _bind_ignored_folders(verdicts, histories, present)
    _bind_hard_links(verdicts, present)
    return verdicts


def database_paths(histories: Histories, present: Present) -> set[bytes]:
    return {path for members in _databases(histories, present).values() for path in members}


def _as_one(unit: Unit, members: Iterable[Verdict], like: Verdict) -> Verdicts:
    shared = {"unit": unit, "group": like.group, "reason": like.reason, "author": like.author, "by_product": False}
    return {each.move.path: replace(each, **shared) for each in members}


def _worst(members: Iterable[Verdict]) -> Verdict:
    return min(members, key=lambda each: _WORST_FIRST.index(each.group))


# Checkouts


def _bind_checkouts(verdicts: Verdicts, present: Present) -> None:
    """We cannot delete the `.git` of a clone or worktree that the agent made. So the rest of it stays too."""
    made = {path for path, each in verdicts.items() if is_folder(each.move.before) and each.move.after is None}
    for folder in sorted(made):
        if verdicts[folder].unit or not any(map(is_version_control, present.names(folder))):
            continue
        # An ignore file that came with it keeps the checkout out of `git status`.
        hiding = {join(above, b".gitignore") for above in parents(folder) if above in made}
        members = [each for path, each in verdicts.items() if within(path, folder) or path in hiding]
        stays = replace(verdicts[folder], group="not-restorable", reason=Reason.CHECKOUT)
        verdicts |= _as_one(Unit("folder", folder, is_folder=True), members, stays)


# Databases


def _databases(histories: Histories, present: Present) -> dict[Unit, list[bytes]]:
    """The databases that have changed, each with its changed paths."""
    changed_names: dict[bytes, set[bytes]] = {}
    for folder, name in map(split, histories):
        changed_names.setdefault(folder, set()).add(name)

    @cache
    def data_folder(folder: bytes) -> bytes | None:
        """The outermost folder at or above `folder` that a database engine has marked. Never the workspace itself."""
        if not folder:
            return None
        marked = is_database_folder({*present.names(folder), *changed_names.get(folder, ())})
        return data_folder(split(folder)[0]) or (folder if marked else None)

    found: dict[Unit, list[bytes]] = {}
    for path, history in histories.items():
        if marked := data_folder(path if path in changed_names else split(path)[0]):
            if present.names(marked):  # a deleted data folder is restored file by file
                found.setdefault(Unit("database", marked, is_folder=True), []).append(path)
        elif not history[-1][1].is_marker and (file := _database_file(path, histories, present)):
            found.setdefault(Unit("database", file), []).append(path)
    return found


def _database_file(path: bytes, histories: Histories, present: Present) -> bytes | None:
    """The database that `path` is, or is a side file of."""
    for file in dict.fromkeys([database_of(path), path]):
        versions = [entry for entry in (present.get(file), _state_at(file, histories, 0, present)) if entry]
        is_log = file != path and not path.endswith(b"-journal")  # `-journal` alone could end any file's name
        if versions and not is_folder(versions[0]) and (is_log or present.is_sqlite(file, versions)):
            return file
    return None


def _state_at(path: bytes, histories: Histories, start: int, present: Present) -> Entry | None:
    """The state of `path` just before the changeset `start`."""
    for changeset, change in histories.get(path, ()):
        if changeset.id >= start:
            return change.before
    return present.get(path)


def _judge_database(
    unit: Unit, alone: Verdicts, histories: Histories, selection: Selection, present: Present
) -> Verdicts:
    """A database is never merged. All its files go back to one moment: just before the session first changed any."""
    own = [
        changeset.id
        for history in histories.values()
        for changeset, _ in (history if selection.switching else not_reversed(history))
        if selection.concerns(changeset)
    ]
    start = 0 if selection.everything else min(own, default=0)
    members = []
    for path, history in histories.items():
        move = Change(path, present.get(path), _state_at(path, histories, start, present))
        if alone and not same(move.before, move.after):
            move = replace(move, reverses=tuple(changeset.id for changeset, _ in history if changeset.id >= start))
            verdict = alone.get(path)
            agrees = verdict and same(verdict.move.after, move.after) and verdict.group != "conflict"
            if verdict and agrees and (verdict.own or not own or selection.everything):
                members.append(replace(verdict, move=move))
            else:
                author = (verdict or next(iter(alone.values()))).author
                members.append(checked(Verdict("conflict", move, author, Reason.UNIT_CHANGED, own=True), present))
    if not members:
        return {}
    worst = _worst(members)
    if unit.is_folder and worst.group == "not-restorable":
        worst = replace(worst, reason=Reason.UNIT_INCOMPLETE)
    # An undo needs no such check: the restore that it takes back copied the database when no program was using it.
    is_doubtful = worst.group != "not-restorable" and not selection.undoing
    if is_doubtful and (flaw := _flaw_of_copy(unit, histories, start, present)):
        worst = replace(worst, group="kept" if flaw is Reason.LIVE_COPY else "not-restorable", reason=flaw)
    return _as_one(unit, (replace(each, database=unit.path) for each in members), worst)


def _flaw_of_copy(unit: Unit, histories: Histories, start: int, present: Present) -> Reason | None:
    """What is wrong with our copy of the database, if it was not at rest. Its side files show what it was doing."""

    def then(path: bytes) -> Entry | None:
        return _state_at(path, histories, start, present)

    if unit.is_folder:
        paths = {*histories, *(join(unit.path, name) for name in present.names(unit.path))}
        was_running = any(then(path) for path in paths if path.endswith(b".pid"))
        return Reason.LIVE_COPY if was_running else None
    if (journal := then(unit.path + b"-journal")) and journal.size:
        return Reason.BEING_WRITTEN
    return Reason.LIVE_COPY if any(then(unit.path + suffix) for suffix in (b"-wal", b"-shm", b".wal")) else None


# Ignored folders


def _bind_ignored_folders(verdicts: Verdicts, histories: Histories, present: Present) -> None:
    """An ignored folder that was there before may be the data of any program. It must not be left half restored."""
    found: dict[bytes, list[Verdict]] = {}
    for path, verdict in verdicts.items():
        is_free = verdict.unit is None or verdict.database
        if verdict.own and is_free and verdict.move.before != verdict.move.after:
            folder = present.ignored_folder(path)
            if folder and present.names(folder) and _state_at(folder, histories, 0, present):
                found.setdefault(folder, []).append(verdict)
    for folder, members in found.items():
        if len(databases := {each.unit for each in members}) == 1 and None not in databases:
            continue  # all that changed is one database, which is a unit already
        members += [each for each in verdicts.values() if each.unit and each.unit in databases and not each.own]
        worst = _worst(members)
        if worst.group == "not-restorable":
            worst = replace(worst, reason=Reason.UNIT_INCOMPLETE)
        verdicts |= _as_one(Unit("folder", folder, is_folder=True), members, worst)


# Hard links


def _bind_hard_links(verdicts: Verdicts, present: Present) -> None:
    """A write to one name of a file changes all its names, whoever they were credited to."""
    found: dict[tuple[int, int], list[Verdict]] = {}
    for path, verdict in verdicts.items():
        now, goal = verdict.move.before, verdict.move.after
        is_rewrite = now and goal and now.kind is goal.kind is Kind.FILE and verdict.group != "not-restorable"
        if is_rewrite and not verdict.unit and (inode := present.shared_inode(path)):
            found.setdefault(inode, []).append(verdict)
    for linked in found.values():
        leader = min(linked, key=lambda each: (not each.own, each.move.path))
        # Names that were separate files before the turn go back to their separate contents.
        members = [each for each in linked if not each.own or same(each.move.after, leader.move.after)]
        if leader.own and len(members) > 1:
            alike = (replace(leader, move=replace(each.move, after=leader.move.after)) for each in members)
            verdicts |= _as_one(Unit("links", leader.move.path), alike, leader)
