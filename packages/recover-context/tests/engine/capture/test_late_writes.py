"""In `pytest; rm notes`, the user has time to work on the very files that the command goes on to write."""

import os
import time
from unittest import mock

import pytest
from support.rewind_bench import LINES, Bench, reasons, refused

from recover_context.engine.capture.capturer import Capturer


@pytest.fixture(params=["watched", "unwatched"])
def bench(request, tmp_path):
    bench = Bench(tmp_path, watch=request.param == "watched")
    bench.write(".gitignore", ".env\n")
    for name in ("a.py", "extras/b.py", ".env"):
        bench.write(name, f"{name}\n{LINES}")
        os.utime(bench.root / name, (1e9, 1e9))
    yield bench
    bench.engine.close()


def save(bench, name):
    """As the user did a few seconds ago."""
    bench.write(name, "mine\n")
    os.utime(bench.root / name, (time.time() - 5,) * 2)


@pytest.mark.parametrize(
    ("name", "last"), [("a.py", "rm a.py"), ("a.py", "echo x > a.py"), ("a.py", "mv a.py c.py"), (".env", "rm .env")]
)
def test_a_save_that_the_command_then_destroys_is_a_question_and_comes_back(bench, name, last):
    with bench.turn(1), bench.long_command(f"./tests; {last}") as call:
        save(bench, name)
        bench.tracking.look_in(call)
        bench.sh(last)
    assert reasons(bench.preview(1).conflicts)[name] == "unsure"
    bench.rewind(1, on_conflict="keep")
    kept = bench.root / name if (bench.root / name).exists() else bench.root / "c.py"
    assert kept.read_text().startswith("mine")


@pytest.mark.parametrize(
    "command", ["./tests; echo x >> a.py", "./tests > a.py", "./tests | tee a.py", "./one; ./two > a.py"]
)
def test_the_commands_own_write_is_no_question(bench, command):
    before = bench.tree()
    with bench.turn(1), bench.long_command(command) as call:
        if ">>" in command:
            bench.sh("echo x >> a.py")  # just now, so the call may be about to return
        else:
            save(bench, "a.py")
        bench.tracking.look_in(call)
    bench.rewind(1)
    assert bench.tree() == before


@pytest.mark.parametrize(
    ("name", "last"),
    [("new", "mv extras moved"), ("b.py", "mv extras moved"), ("new", "cp -r extras moved && rm -r extras")],
)
def test_a_save_in_a_folder_that_the_command_then_moves_is_a_question(bench, name, last):
    with bench.turn(1), bench.long_command(f"sleep 14; {last}"):
        save(bench, f"extras/{name}")
        bench.sh(last)
    assert reasons(bench.preview(1).conflicts) == {f"moved/{name}": "unsure"}
    bench.rewind(1, on_conflict="keep")
    assert bench.read(f"moved/{name}") == "mine\n"


def test_a_folder_that_nobody_else_touched_moves_back(bench):
    before = bench.tree()
    with bench.turn(1), bench.long_command("sleep 14; mv extras moved"):
        bench.sh("mv extras moved")
    bench.rewind(1)
    assert bench.tree() == before


def test_a_look_that_fails_is_made_again(bench):
    with bench.turn(1), bench.long_command("./tests; echo x > a.py") as call:
        save(bench, "a.py")
        with mock.patch.object(Capturer, "capture_paths", side_effect=OSError), refused("store-failed"):
            bench.tracking.look_in(call)
        bench.tracking.look_in(call)
        bench.sh("echo x > a.py")
    bench.rewind(1, on_conflict="keep")
    assert bench.read("a.py").startswith("mine")


@pytest.mark.parametrize("harm", ["git checkout -q .", "git reset -q --hard"])
def test_after_a_long_wait_only_what_git_put_back_is_the_agents(bench, harm):
    bench.git_init()
    bench.sh("echo old > tracked; git add -A; git commit -qm start; echo edited > tracked; echo old > untracked")
    with bench.turn(1), bench.long_command(f"pytest; {harm}"):
        bench.write("untracked", "mine")
        bench.sh(harm)
    assert reasons(bench.preview(1).conflicts) == {"untracked": "unsure"}
    bench.rewind(1, on_conflict="keep")
    assert (bench.read("tracked"), bench.read("untracked")) == ("edited\n", "mine")
