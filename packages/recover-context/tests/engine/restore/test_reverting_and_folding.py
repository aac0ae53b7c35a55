"""What a revert does where a later turn clashes with it, and how ignored output is listed."""

from support.plan_text import plan_lines
from support.rewind_bench import refused

from recover_context.dsh import notes
from recover_context.engine import Lineage, Point, Revert


def test_overwriting_in_a_revert_gives_up_only_the_clashing_lines(bench):
    lines = "{}\nb\nc\nd\ne\n{}\n".format
    bench.write("file", lines("a", "f"))
    with bench.turn(2):
        bench.edit("file", lines("two", "f"))
    with bench.turn(3):
        bench.edit("file", lines("three", "three"))
    revert = Revert(Lineage("s"), 2)
    assert "  file: Turn 3 changed it too" in plan_lines(bench.workspace.previews.plan(revert))
    with refused("conflict") as refusal:
        bench.restore(revert)
    assert "Turn 3 also changed file" in refusal.value.message

    plan = bench.restore(revert, on_conflict="overwrite")
    assert bench.read("file") == lines("a", "three")
    note = notes.taken_back("reverted", "en", plan, Point(2))
    assert "clashed with later changes, which were overwritten there: file." in note
    bench.undo()
    assert bench.read("file") == lines("three", "three")


def test_ignored_output_is_one_line_a_folder(bench):
    bench.write("code.py")
    with bench.turn(1):
        bench.shell(
            "echo formatted > code.py; mkdir -p .report-out/0.9 pkg/dist; echo '*' > .report-out/.gitignore;"
            "touch .report-out/TAG .report-out/0.9/1 .report-out/0.9/2 pkg/new.py pkg/dist/1 pkg/dist/2"
        )
    lines = [
        " ".join(line.replace("Changed by the agent’s command", "…").split())
        for line in plan_lines(bench.preview(1))[1:]
    ]
    assert lines == [
        "Restore code.py (…)",
        "Delete pkg/new.py (…)",
        "Delete .report-out/ (4 ignored files · …)",
        "Delete pkg/dist/ (2 ignored files · …)",
    ]
