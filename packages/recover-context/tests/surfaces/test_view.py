"""The view of a plan, and the one validation of a request."""

import pytest
from support.plan_text import plan_lines

from dsh_recovery_core import RecoveryError
from recover_context.dsh.requests import Request
from recover_context.engine import Item, Notice, Plan, Reason
from recover_context.surfaces.view import groups, view_of


def plan(**lists):
    empty = {"changes": [], "kept": [], "conflicts": [], "not_restorable": [], "leftovers": []}
    return Plan("id", **empty | lists)


def test_a_question_comes_first_and_is_neither_folded_nor_cut_short():
    asked = [Item(f"out/{n}", "rewrite", reason=Reason.BINARY, ignored_folder="out") for n in range(3)]
    lines = plan_lines(
        plan(
            changes=[Item(name, "delete") for name in "ab"],
            kept=[Item("c", "delete", reason=Reason.UNCERTAIN)],
            conflicts=asked,
            warnings=[Notice("max-files", "Too many.")],
        ),
        limit=1,
    )
    assert lines[:4] == ["Conflicts (3):", *(f"  out/{n}: A binary file cannot be merged" for n in range(3))]
    assert lines[-4:] == ["To take back (2):", "  Delete     a", "  and 1 more", "Warning: Too many."]


def test_a_new_kind_of_question_is_one_row_of_the_table(monkeypatch):
    by_turn = groups.Kind("new", "conflicts", None, reason=Reason.BINARY, split=lambda item: {"turn": item.later_turn})
    monkeypatch.setattr(groups, "KINDS", (*groups.KINDS, by_turn))
    conflicts = [Item(name, reason=Reason.BINARY, later_turn=turn) for name, turn in zip("abc", (2, 3, 2), strict=True)]
    view = view_of(plan(changes=[Item("d", "delete")], conflicts=[*conflicts, Item("e", reason=Reason.SAME_LINES)]))
    assert [(each.id, [row.path for row in each.rows]) for each in view.groups] == [
        ("conflicts", ["e"]),
        ("new[2]", ["a", "c"]),
        ("new[3]", ["b"]),
        ("changes", ["d"]),
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"what": "files", "only": ("a",), "git": True},
        {"what": "conversation", "git": True},
        {"what": "files", "text": "Again"},
        {"only": ("a",)},
        {"revert": True, "scope": "everything"},
        {"revert": True, "what": "conversation"},
        {"revert": True, "only": ("a",), "git": True},
    ],
)
def test_fields_that_contradict_each_other_are_refused(fields):
    with pytest.raises(RecoveryError) as refusal:
        Request(session_id="s", turn=1, **fields).check()
    assert refusal.value.status == 400
