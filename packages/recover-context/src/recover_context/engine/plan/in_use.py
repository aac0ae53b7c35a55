"""Leaves alone what a running program has open. Replacing such a file would lose everything that it writes later."""

from msgspec.structs import replace

from recover_context.engine.model.files import is_folder
from recover_context.engine.model.reasons import Reason
from recover_context.engine.model.targets import Selection
from recover_context.engine.plan.present import Present
from recover_context.engine.plan.verdicts import Verdict


def hold_back(verdicts: list[Verdict], selection: Selection, present: Present) -> list[Verdict]:
    """Keep each row that is in use. One that the preview showed as in use stays kept, even if it is free by now."""
    # An undo happens only once. If it passed over a row, that row could never be undone, so the user must decide.
    group = "conflict" if selection.undoing else "kept"
    rows: dict[bytes, list[Verdict]] = {}
    for verdict in verdicts:
        rows.setdefault(verdict.row, []).append(verdict)
    result: list[Verdict] = []
    for row, members in rows.items():
        first, databases = members[0], {each.database for each in members if each.database}
        holders = _holders(members, databases, present)
        if first.group == "not-restorable" or (first.group == "kept" and first.reason is Reason.OTHER_AUTHOR):
            result += (replace(each, holders=holders) for each in members) if holders else members
        elif holders or row in selection.was_in_use:
            result += (replace(each, group=group, reason=Reason.IN_USE, holders=holders) for each in members)
        elif any(map(present.is_another_users, databases)):  # we cannot see what that user's processes have open
            result += (replace(each, group=group, reason=Reason.OTHER_OWNER) for each in members)
        else:
            result += members
    return result


def _holders(members: list[Verdict], databases: set[bytes], present: Present) -> tuple[str, ...]:
    unit = members[0].unit
    paths = [each.move.path for each in members if each.move.before and not is_folder(each.move.before)]
    writers = (present.holders(path) for path in ([unit.path] if unit and unit.is_folder else paths))
    users = (present.holders(path, database=True) for path in databases)
    return tuple(sorted(set().union(*writers, *users)))
