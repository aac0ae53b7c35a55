"""The view of a plan, and the one validation of a request."""

import pytest
from support.plan_text import plan_lines

from dsh_recovery_core import RecoveryError
from recover_context.dsh import notes
from recover_context.dsh.requests import Request
from recover_context.engine import Item, Notice, Plan, Point, Question, Reason
from recover_context.surfaces.answering import answers_in
from recover_context.surfaces.view import view_of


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


def two_commands():
    return plan(
        conflicts=[Item(name, "rewrite", reason=Reason.UNSURE) for name in ("a", "b", "c.tgz")],
        questions=[
            Question(id="s 1", turn=1, seconds=40.2, paths=["a", "b"], only_copies=[], command="pytest\n-q\x1b"),
            Question(id="7", turn=2, seconds=None, paths=["a", "c.tgz"], only_copies=["c.tgz"]),
        ],
    )


def test_each_command_is_a_question_and_its_only_copies_are_another():
    assert plan_lines(two_commands(), limit=1)[:7] == [
        "2 files changed while `pytest -q\\x1b` ran for 40 s. Whose are they?",
        "  a",
        "  b",
        "1 file changed while a command of turn 2 ran. Whose is it?",
        "  a",
        "1 file written while a command of turn 2 ran may be the only copy of something that cannot come back. "
        "Keep it?",
        "  c.tgz",
    ]


def test_words_answer_all_questions_or_each():
    view = view_of(two_commands())
    assert [(each.question, each.path, each.whose) for each in answers_in(["agent", "agent", "mine"], view)] == [
        ("s 1", "a", "agent"),
        ("s 1", "b", "agent"),
        ("7", "a", "agent"),
        ("7", "c.tgz", "mine"),
    ]
    assert [each.whose for each in answers_in(["mine"], view)] == ["mine"] * 4
    with pytest.raises(RecoveryError):
        answers_in(["mine", "agent"], view)


def test_a_kept_clash_is_one_row_and_the_model_hears_that_some_lines_stay():
    clash = Item("a", "merge", reason=Reason.CONFLICT)
    kept = plan(changes=[clash, Item("b", "rewrite")], kept=[clash])
    assert plan_lines(kept) == [
        "To take back (2):",
        "  Merge      a (The clashing lines stay; the agent\u2019s other edits go back)",
        "  Restore    b",
    ]
    whole, partly = notes.taken_back("rewound", "en", kept, Point(1)).split("\n")
    assert ("turn 1: b." in whole, "left as they are: a." in partly) == (True, True)


def test_only_output_starts_ticked_among_leftovers():
    view = view_of(plan(leftovers=[Item("feature.py", "delete"), Item("run.log", "delete", ticked=True)]))
    assert [(each.rows[0].path, each.ticked) for each in view.groups] == [("run.log", True), ("feature.py", False)]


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
