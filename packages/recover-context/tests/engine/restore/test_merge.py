"""A conflict is about the lines that clash, and no others."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.rewind_bench import LINES, reasons

from recover_context.engine import Lineage, Revert
from recover_context.engine.restore import merge


def lines(**changed):
    return "".join(f"{changed.get(f'n{number}', f'line {number}')}\n" for number in range(1, 21))


@pytest.mark.parametrize(("choice", "clashing"), [("keep", "both, mine"), ("overwrite", "line 10")])
def test_keep_and_overwrite_leave_both_sides_other_edits_merged(bench, choice, clashing):
    bench.write("a", LINES)
    with bench.turn(1):
        bench.edit("a", lines(n1="agent", n10="both"))
    bench.write("a", worked := lines(n1="agent", n10="both, mine", n11="mine", n20="mine"))
    assert reasons(bench.preview(1).conflicts) == {"a": "same-lines"}
    plan = bench.rewind(1, on_conflict=choice)
    assert bench.read("a") == lines(n10=clashing, n11="mine", n20="mine")
    assert reasons(plan.kept) == ({"a": "conflict"} if choice == "keep" else {})
    bench.undo()
    assert bench.read("a") == worked


def test_the_users_edit_next_to_a_reverted_step_is_told_apart_and_a_clash_is_not_blamed_on_a_turn(bench):
    bench.write("a", LINES)
    with bench.turn(1):
        for step, text in enumerate([lines(n5="one"), lines(n5="one", n15="two")], 1):
            with bench.tool("a", step=step):
                bench.write("a", text)
    bench.write("a", lines(n5="mine", n15="two"))
    assert [item.later_turn for item in bench.workspace.previews.plan(Revert(Lineage("s"), 1, 1)).conflicts] == [0]
    bench.write("a", lines(n5="one", n6="mine", n15="two"))
    bench.restore(Revert(Lineage("s"), 1, 1))
    assert bench.read("a") == lines(n6="mine", n15="two")


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        (b"a\nb\n", b"a\nb\nmine\n", b"a\nold", b"a\nold\nmine\n"),
        (b"a\r\nb\r\n", b"mine\r\nb\r\n", b"a\r\n", b"mine\r\n"),
        (b"a\nb\n", b"a\nsame\nb\n", b"a\nsame\nb\n", b"a\nsame\nb\n"),
        (b"a\nb\n", b"a\nmine\nb\n", b"a\nold\nb\n", None),
        (b"a\nb\nc\n", b"a\nb\nmine\nc\n", b"a\n", None),
        (b"", b"mine\n", b"old\n", None),
    ],
)
def test_edges(base, ours, theirs, merged):
    assert merge.merge_texts(base, ours, theirs) == merged


EDITS = st.dictionaries(st.integers(0, 11), st.integers(0, 3), max_size=5)  # a line, and how many take its place


@settings(derandomize=True, max_examples=200, deadline=None)
@given(EDITS, EDITS)
def test_a_clean_merge_has_every_new_line_and_no_removed_one_and_the_winner_loses_none(ours, theirs):
    def text(edits, name):
        return b"".join(
            b"".join(b"%s %d.%d\n" % (name, at, n) for n in range(edits[at])) if at in edits else b"base %d\n" % at
            for at in range(12)
        )

    texts = text({}, b""), text(ours, b"ours"), text(theirs, b"theirs")
    base, left, right = (set(each.splitlines()) for each in texts)
    if (merged := merge.merge_texts(*texts)) is not None:
        assert sorted(merged.splitlines()) == sorted((left & right) | (left - base) | (right - base))
    assert merged is not None or ours.keys() & theirs.keys()
    assert set(merge.merge_texts(*texts, "ours").splitlines()) >= left - base
