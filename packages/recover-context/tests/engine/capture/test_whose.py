"""A change found during a command is the agent's only on evidence. Otherwise it is a question."""

import os
import time

import pytest
from support.rewind_bench import LINES, advance_clock, paths, reasons, refused

from recover_context.engine import Lineage, Revert
from recover_context.engine.model import targets


@pytest.fixture(autouse=True)
def project(bench):
    bench.write(".gitignore", ".env\n*.db\ndist/\n")
    for name in ("a.py", "b.py", "tests/test_slow.py", ".env"):
        bench.write(name, LINES)


def change_line(bench, name, number, text):
    bench.write(name, bench.read(name).replace(f"line {number}\n", f"{text}\n"))


def unsure(bench, turn=1, **options):
    return [item.path for item in bench.preview(turn, **options).conflicts if item.reason == "unsure"]


def test_what_changes_during_a_test_run_is_one_question_and_nothing_is_written(bench):
    with bench.turn(1):
        bench.edit("agents.py")
        with bench.long_command("pytest -q"):
            change_line(bench, "a.py", 3, "mine")
            bench.write("notes/today.md", "mine")
    worked = bench.tree()
    assert unsure(bench) == ["a.py", "notes/today.md"]
    (question,) = bench.preview(1).questions
    assert (question.turn, round(question.seconds), question.paths) == (1, 15, ["a.py", "notes/today.md"])
    with refused("conflict"):
        bench.rewind(1)
    assert bench.tree() == worked


@pytest.mark.parametrize("choice", [{"on_conflict": "keep"}, {"exclude": {"a.py"}}])
@pytest.mark.parametrize("line", [4, 20])
def test_the_agents_certain_edit_of_the_same_file_goes_back_and_the_answer_is_stored(bench, choice, line):
    with bench.turn(1):
        bench.edit("a.py", LINES.replace("line 3\n", "agent\n"))
        with bench.long_command("pytest"):
            change_line(bench, "a.py", line, "mine")
    assert unsure(bench) == ["a.py"]
    (diff,) = bench.workspace.previews.diffs(targets.Rewind(Lineage("s"), 1), ["a.py"])
    assert [each for each in diff.text.split("@@\n")[1].splitlines() if each[0] in "+-"] == ["-mine", f"+line {line}"]
    bench.rewind(1, **choice)
    assert bench.read("a.py") == LINES.replace(f"line {line}\n", "mine\n")
    bench.undo()
    bench.restart()
    assert (unsure(bench), [item.action for item in bench.preview(1).changes]) == ([], ["merge"])


@pytest.mark.parametrize("choice", [{"on_conflict": "overwrite"}, {"include": {"a.py"}}])
def test_the_answer_that_it_is_the_agents_takes_it_back(bench, choice):
    with bench.turn(1), bench.long_command("python codemod.py"):
        change_line(bench, "a.py", 3, "agent")
    assert unsure(bench) == ["a.py"]
    bench.rewind(1, **choice)
    assert bench.read("a.py") == LINES


def test_history_follows_an_answer(bench):
    with bench.turn(1):
        bench.edit("b.py")
        with bench.long_command("pytest"):
            bench.write("a.py", "mine")
    bench.rewind(1, on_conflict="keep")
    bench.undo()
    assert bench.workspace.history.changed_in_turn(Lineage("s"), 1) == ["b.py"]
    assert [(item.path, item.author.kind) for item in bench.preview(1).kept] == [("a.py", "user")]


def test_each_command_is_answered_by_itself_even_for_one_file(bench):
    with bench.turn(1):
        for line, text in ((3, "agent"), (9, "mine")):
            with bench.long_command("make"):
                change_line(bench, "a.py", line, text)
                bench.write(text)
    first, second = (each.id for each in bench.preview(1).questions)
    answers = [targets.Answer(first, "agent"), targets.Answer(second, "agent"), targets.Answer(second, "mine", "a.py")]
    with refused("conflict"):
        bench.rewind(1, answers=answers[:1])
    bench.rewind(1, answers=answers)
    assert bench.read("a.py") == LINES.replace("line 9\n", "mine\n")
    assert {"agent", "mine"}.isdisjoint(bench.tree())


def test_to_say_that_a_change_is_the_agents_does_not_give_up_a_later_edit(bench):
    with bench.turn(1), bench.long_command("make"):
        change_line(bench, "a.py", 3, "agent")
    bench.write("a.py", bench.read("a.py").replace("agent", "mine"))
    with refused("conflict"):
        bench.rewind(1, include={"a.py"})
    assert "mine" in bench.read("a.py")


def test_excluding_a_folder_answers_nothing_and_touches_nothing_in_it(bench):
    with bench.turn(1):
        bench.edit("tests/test_slow.py", "agent\n" + LINES)
        with bench.long_command("pytest"):
            change_line(bench, "tests/test_slow.py", 9, "mine")
    worked = bench.tree()
    bench.rewind(1, exclude={"tests"})
    assert (bench.tree(), unsure(bench)) == (worked, ["tests/test_slow.py"])


@pytest.mark.parametrize(
    ("command", "run", "saved"),
    [
        ("python3 tests/test_slow.py", None, "tests/test_slow.py"),
        ("sed -n 1,5p .env; make", None, ".env"),
        ("cat a.py | python lint.py", None, "a.py"),
        ("sed -i s/line/row/ a.py && pytest", "sed -i s/line/row/ a.py", "a.py"),
        ("ruff format . && pytest", None, "a.py"),
        ("pytest && ruff format .", None, "a.py"),
        ("rm -rf tests/* && make", "rm -rf tests/*", "tests/mine.py"),
        ("cp a.py tests && pytest", "cp a.py tests", "tests/test_slow.py"),
        ("echo x > other; sleep 15", "echo x > other", "a.py"),
    ],
)
def test_to_read_a_file_or_to_have_written_it_long_before_is_no_evidence(bench, command, run, saved):
    if "sleep" in command:
        bench.needs_watcher()  # without one, only the named file is looked at
    with bench.turn(1), bench.long_command(command, run):
        bench.write(saved, "mine")
    assert unsure(bench) == [saved]
    bench.rewind(1, on_conflict="keep", exclude={saved})
    assert bench.read(saved) == "mine"


@pytest.mark.parametrize("command", ["sleep 5", "git log | head", "grep -r x . && sleep 5"])
def test_a_command_that_only_reads_is_the_author_of_nothing(bench, command):
    with bench.turn(1), bench.long_command(command):
        bench.write("a.py", "mine")
        bench.sh("rm b.py")
    assert reasons(bench.rewind(1).items()) == {"a.py": "other-author", "b.py": "other-author"}


@pytest.mark.parametrize(
    ("command", "run"),
    [
        ("sed -i s/line/row/ a.py && pytest", "sed -i s/line/row/ a.py"),
        ("pytest > report.txt", "echo ok > report.txt"),
        ("cd tests && black . && pytest", "echo formatted > tests/test_slow.py"),
        ("source .venv/bin/activate && black .", "echo formatted > a.py"),
        ("npm install left-pad", "echo {} | tee package.json package-lock.json"),
        ("make", "mkdir -p dist empty; echo built > dist/out.js; echo ran > run.log; rm b.py"),
        ("pytest", "mkdir .pytest_cache; touch .pytest_cache/v .coverage"),
        ("cp -r tests copy && pytest", "cp -r tests copy"),
    ],
)
def test_ordinary_work_asks_nothing_however_long_it_takes(bench, command, run):
    original = bench.tree()
    with bench.turn(1), bench.long_command(command, run):
        pass
    bench.rewind(1)
    assert bench.tree() == original


def test_a_write_through_a_link_is_named(bench):
    bench.sh("ln -s a.py link")
    with bench.turn(1):
        bench.shell("echo agent >> link")
    assert paths(bench.rewind(1).changes) == ["a.py"]


def test_a_quick_script_is_the_author_also_of_an_ignored_file(bench):
    bench.write("reset.sh", ": > dev.db; echo agent > a.py")
    bench.write("dev.db", "rows")
    original = bench.tree()
    with bench.turn(1):
        bench.shell("sh reset.sh")
    bench.rewind(1)
    assert bench.tree() == original


@pytest.mark.parametrize(("minutes", "asked"), [(9, ["a.py"]), (11, [])])
def test_a_quick_script_is_not_taken_for_the_author_of_a_file_that_the_user_is_working_on(
    bench, monkeypatch, minutes, asked
):
    bench.workspace.capture()
    bench.write("a.py", "mine")
    bench.workspace.capture()
    advance_clock(monkeypatch, minutes * 60)
    with bench.turn(1), bench.tool(command="sh quick.sh"):
        for name in ("a.py", "b.py"):
            bench.write(name, "either")
            os.utime(bench.root / name, (time.time(),) * 2)
    assert unsure(bench) == asked


def test_a_quick_command_whose_writes_are_all_known_is_not_taken_for_the_author_of_another(bench):
    bench.needs_watcher()  # without one, only the named file is looked at
    with bench.turn(1), bench.tool(command="echo agent > b.py"):
        bench.write("b.py", "agent")
        bench.write("a.py", "mine")
    assert (paths(bench.preview(1).changes), unsure(bench)) == (["b.py"], ["a.py"])


def test_a_command_is_not_quick_just_because_a_preview_looks_early(bench):
    with bench.turn(1), bench.tool(command="pytest"):
        bench.write("a.py", "mine")
        assert unsure(bench) == ["a.py"]


def test_what_the_user_saved_during_one_call_and_the_agent_deleted_in_the_next_can_come_back(bench):
    with bench.turn(1):
        with bench.long_command("pytest"):
            bench.write("idea.md", "mine")
        bench.shell("rm idea.md")
    assert unsure(bench) == ["idea.md"]
    bench.rewind(1, on_conflict="keep")
    assert bench.read("idea.md") == "mine"


def test_a_revert_asks_too_and_scope_everything_does_not(bench):
    with bench.turn(1), bench.long_command("pytest"):
        bench.write("a.py", "either")
    with refused("conflict"):
        bench.restore(Revert(Lineage("s"), 1))
    assert unsure(bench, scope="everything") == []


@pytest.mark.parametrize(
    "command", ["sed -i s/line/row/ a.py; pytest", "ruff format .; pytest", "pytest; sed -i s/line/row/ a.py"]
)
def test_a_file_that_is_saved_more_often_than_the_command_writes_it_is_a_question(bench, command):
    bench.needs_watcher()
    with bench.turn(1), bench.long_command(command, "sed -i s/line/row/ a.py; echo mine >> a.py"):
        pass
    assert unsure(bench) == ["a.py"]


@pytest.mark.parametrize(
    "twice",
    [
        "echo one >> a.py; echo two >> a.py",
        "for n in $(seq 2); do echo more >> a.py; done",
        "seq 2 | while read n; do true && echo more >> a.py; done",
    ],
)
def test_a_command_may_write_a_file_as_often_as_it_says(bench, twice):
    with bench.turn(1), bench.long_command(f"{twice}; pytest", twice):
        pass
    assert unsure(bench) == []


def test_a_rename_is_the_users_at_both_ends(bench):
    with bench.turn(1), bench.long_command("pytest"):
        bench.sh("mv a.py renamed.py")
    worked = bench.tree()
    bench.rewind(1, on_conflict="keep")
    assert bench.tree() == worked


def test_a_new_file_that_only_got_another_mode_is_no_conflict(bench):
    with bench.turn(1):
        bench.edit("new.py")
    bench.sh("chmod 600 new.py")  # as after a stash and a pop
    assert paths(bench.rewind(1).changes) == ["new.py"]


def test_a_fault_in_reading_a_command_does_not_cost_its_capture(bench, monkeypatch):
    monkeypatch.setattr("recover_context.engine.capture.tracking.read_command", lambda *_, **__: 1 / 0)
    with bench.turn(1):
        bench.shell("rm a.py")
    assert paths(bench.rewind(1).changes) == ["a.py"]
