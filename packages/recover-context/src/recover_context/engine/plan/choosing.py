"""Applies the user's choices to the verdicts, and makes the resulting moves fit together."""

from collections.abc import Container
from stat import S_IFDIR

from msgspec.structs import replace

from recover_context.engine.model.changes import Change
from recover_context.engine.model.files import Entry, Kind, display, is_folder, join, parents, split
from recover_context.engine.model.plans import Draft, Item, Plan
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Choices
from recover_context.engine.plan.origins import Origins
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.ticks import Tick
from recover_context.engine.plan.verdicts import Verdict

_NEW_FOLDER = Entry(Kind.FOLDER, S_IFDIR | 0o755)

_Chosen = dict[bytes, Verdict]


def plan(
    verdicts: list[Verdict],
    choices: Choices,
    ticks: dict[bytes, Tick],
    present: Present,
    origins: Origins,
    caches: Container[bytes],
) -> Draft:
    """The rows in `caches` go back if they can, and stay if they cannot. Either way they are not listed."""
    unasked: dict[bytes, Tick] = {
        each.row: "leave" for each in verdicts if each.row in caches and each.group == "conflict"
    }
    ticks = unasked | ticks
    chosen = {verdict.move.path: _choose(verdict, ticks.get(verdict.row), choices) for verdict in verdicts}
    while True:
        _spare_occupied_folders(chosen, present)
        _provide_parents(chosen, present)
        if not (_block_broken_units(chosen) or _spare_only_copies(chosen, ticks, origins)):
            break
    ordered = [chosen[path] for path in sorted(chosen)]
    rows: dict[bytes, list[Verdict]] = {}
    for verdict in ordered:
        if verdict.row not in caches:
            rows.setdefault(verdict.row, []).append(verdict)
    # A unit's folder can be left as `not-empty` while its files change, so a row goes by a member that changes.
    leaders = {row: next((each for each in rows[row] if each.group == "change"), rows[row][0]) for row in sorted(rows)}

    # Another's change was to stay anyway, so it is no shortfall that it cannot go back. It just cannot be ticked.
    stuck = (row for row, leader in leaders.items() if leader.group == "not-restorable" and ticks.get(row) != "include")
    staying = [row for row in stuck if all(each.anothers for each in rows[row])]
    others = [_item(replace(leaders.pop(row), reason=Reason.OTHER_AUTHOR), rows[row], present) for row in staying]

    def items(group: str) -> list[Item]:
        return [_item(leader, rows[row], present) for row, leader in leaders.items() if leader.group == group]

    changes = items("change")
    kept = items("kept") + [item for item in changes if item.reason is Reason.CONFLICT]  # its clashing lines stay
    return Draft(
        plan=Plan(
            "",
            changes,
            sorted(kept + others, key=lambda item: item.path),
            items("conflict"),
            items("not-restorable"),
            items("leftover"),
        ),
        moves=[
            replace(each.move, named=not each.by_product, cache=each.row in caches)
            for each in ordered
            if each.group == "change"
        ],
        conflicts=[each.move for each in ordered if each.group == "conflict"],
        offers=[each.move for each in ordered if each.group != "not-restorable"],
        in_use=[row for row, leader in leaders.items() if leader.reason is Reason.IN_USE],
    )


def _choose(verdict: Verdict, tick: Tick | None, choices: Choices) -> Verdict:
    group, taken = verdict.group, replace(verdict, group="change", reason=None)
    if group == "conflict":
        return _settle(verdict, tick, choices)
    if tick in ("exclude", "leave"):
        return replace(verdict, group="kept", reason=Reason.EXCLUDED) if group == "change" else verdict
    if group == "leftover":
        return taken if display(verdict.row) in choices.leftovers else verdict
    return taken if group == "kept" and tick == "include" else verdict


def _settle(conflict: Verdict, tick: Tick | None, choices: Choices) -> Verdict:
    kept = replace(conflict, group="kept", reason=Reason.CONFLICT)
    if tick == "leave":
        return kept
    if conflict.reason is Reason.UNSURE or not (tick or choices.on_conflict != "refuse"):
        return conflict
    if tick == "include" or (not tick and choices.on_conflict == "overwrite"):
        return replace(conflict, group="change", reason=None, overwritten=True)
    if _has_other_edits(conflict):
        return replace(kept, group="change", move=replace(conflict.move, after=conflict.if_kept), merged=True)
    return kept


def _has_other_edits(conflict: Verdict) -> bool:
    """Whether something goes back even if the clashing lines are kept."""
    return conflict.reason is Reason.SAME_LINES and conflict.if_kept is not None and not conflict.unit


def _outcome(path: bytes, chosen: _Chosen, present: Present) -> Entry | None:
    verdict = chosen.get(path)
    return verdict.move.after if verdict and verdict.group == "change" else present.get(path)


def _spare_occupied_folders(chosen: _Chosen, present: Present) -> None:
    """A folder goes only if it is left empty. Deepest first, since sparing one spares those above it."""
    filled = {split(path)[0] for path, verdict in chosen.items() if verdict.group == "change" and verdict.move.after}
    for path in sorted(chosen, reverse=True):
        verdict = chosen[path]
        if verdict.group != "change" or not is_folder(verdict.move.before) or is_folder(verdict.move.after):
            continue
        if path in filled or any(_outcome(join(path, name), chosen, present) for name in present.names(path)):
            chosen[path] = (
                _blocked(verdict) if verdict.move.after else replace(verdict, group="kept", reason=Reason.NOT_EMPTY)
            )


def _provide_parents(chosen: _Chosen, present: Present) -> None:
    """Whatever is put back needs folders above it: missing ones are made, and anything else is in the way."""
    provided = set()
    for path in sorted(chosen):
        verdict = chosen[path]
        if verdict.group != "change" or verdict.move.before or not verdict.move.after or split(path)[0] in provided:
            continue
        above = {folder: _outcome(folder, chosen, present) for folder in parents(path)}
        missing = [folder for folder, entry in above.items() if not is_folder(entry)]
        if any(above[folder] or present.get(folder) for folder in missing):
            chosen[path] = _blocked(verdict)
            continue
        provided.add(split(path)[0])
        for folder in missing:
            known = chosen[folder].move.after if folder in chosen else None
            chosen[folder] = Verdict("change", Change(folder, None, known if is_folder(known) else _NEW_FOLDER), None)


def _block_broken_units(chosen: _Chosen) -> bool:
    """If something is in the way of one member of a unit, leave all of it. Returns whether that changed anything."""
    broken = {each.unit for each in chosen.values() if each.unit and each.reason is Reason.BLOCKED}
    rest = {path: each for path, each in chosen.items() if each.unit in broken and each.reason is not Reason.BLOCKED}
    chosen.update({path: _blocked(each) for path, each in rest.items()})
    return bool(rest)


def _spare_only_copies(chosen: _Chosen, ticks: dict[bytes, Tick], origins: Origins) -> bool:
    """Returns whether that changed anything."""
    rows = {each.row for each in origins.only_copies(chosen) if ticks.get(each.row) != "include"}
    rest = {path: each for path, each in chosen.items() if each.row in rows and each.group == "change"} if rows else {}
    chosen.update({path: replace(each, group="kept", reason=Reason.ONLY_COPY) for path, each in rest.items()})
    return bool(rest)


def _blocked(verdict: Verdict) -> Verdict:
    return replace(verdict, group="not-restorable", reason=Reason.BLOCKED)


def _item(leader: Verdict, members: list[Verdict], present: Present) -> Item:
    unit = leader.unit
    # An ignored file that gets content back was rescued because it matters, so it keeps its own row.
    is_output = not unit and (leader.group == "not-restorable" or leader.move.after is None)
    output = present.output_folder(leader.row) if is_output else None
    move = next((each.move for each in members if each.move.path == leader.row), None)
    item = Item(
        display(leader.row),
        folder=is_folder(move.after or move.before) if move else bool(unit and unit.is_folder),
        reason=leader.reason,
        author=replace(leader.author, during=(), call="", seconds=0) if leader.author else None,
        unit=unit.kind if unit else None,
        files=sum(not is_folder(each.move.after or each.move.before) for each in members) if unit else 0,
        holders=leader.holders,
        ticked=leader.group == "leftover" and present.is_output(leader.row),
        later_turn=leader.later_turn,
        overwritten=leader.overwritten,
        partial=leader.group == "conflict" and _has_other_edits(leader),
        ignored_folder=display(output) if output else None,
    )
    if leader.group == "not-restorable":
        return item
    if move is None or (move.before and move.after):
        return replace(item, action="merge" if leader.merged else "rewrite")
    return replace(item, action="create" if move.after else "delete")
