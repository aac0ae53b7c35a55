"""An answer covers only what the user could see, and names real files."""

from support.rewind_bench import refused

from recover_context.engine import Answer, Choices, Lineage, Rewind


def test_a_blanket_answer_does_not_take_back_what_changed_after_the_preview(bench):
    target, previews = Rewind(Lineage("s"), 1), bench.workspace.previews
    with bench.turn(1):
        bench.edit("agents.py")
        seen = previews.plan(target, working=True)
        with bench.long_command("pytest"):
            bench.write("notes.md", "mine")
    with refused("plan-changed"):
        bench.workspace.restores.run(target, Choices(on_conflict="overwrite"), seen.plan_id)
    bench.workspace.restores.run(target, Choices(on_conflict="keep"), seen.plan_id)
    assert (bench.read("notes.md"), "agents.py" in bench.tree()) == ("mine", False)


def test_a_misspelt_exception_to_an_answer_is_refused(bench):
    with bench.turn(1), bench.long_command("pytest"):
        bench.write("notes.md", "mine")
    (question,) = bench.preview(1).questions
    with refused("unknown-path"):
        bench.rewind(1, answers=[Answer(question.id, "agent"), Answer(question.id, "mine", "note.md")])
    assert bench.read("notes.md") == "mine"
