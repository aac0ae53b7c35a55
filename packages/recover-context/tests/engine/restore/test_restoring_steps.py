"""Taking files back to a step, reverting one step, and restoring chosen paths."""

import re
import sqlite3
import sys
from contextlib import closing

from support.history_tools import SESSION, output, refusal, story
from support.rewind_bench import LINES
from support.store_tools import HomeBench, files, files_json

from dsh_recovery_core.cli import main
from recover_context.engine import Lineage, Rewind

__all__ = ["story"]  # a fixture


def test_every_step_can_be_gone_back_to_and_undone(story):
    bench, trees = story.bench, {}
    for turn in (1, 2):
        with story.turn():
            for step, command in enumerate([f"echo {turn} >> a", None, f"mkdir d{turn}; cp a d{turn}", "rm a"], 1):
                trees[f"{turn}.{step}"] = bench.tree()
                story.step(command)
        trees[f"{turn}.5"] = bench.tree()
    for point, tree in trees.items():
        output("restore", "last", point, "--yes")
        assert bench.tree() == tree, point
        files("undo", "--yes")
        assert bench.tree() == trees["2.5"]


def test_a_step_is_reverted_alone_and_the_users_edit_is_merged(story):
    bench = story.bench
    bench.write("a", LINES)
    story.ask(*(f"sed -i 's/^line {n}$/step/' a" for n in (1, 8, 15)), "sed -i '15s/.*/again/' a")
    bench.sh("echo mine >> a")
    lines = bench.read("a").splitlines()
    output("restore", "last", "1.2", "--revert", "--yes")
    assert bench.read("a").splitlines() == [*lines[:7], "line 8", *lines[8:]]
    output("restore", "last", "1.1", "--revert", "--yes")
    assert bench.read("a").splitlines()[:14] == LINES.splitlines()[:14]
    assert "Turn 1 also changed a" in refusal("restore", "last", "1.3", "--revert", "--yes")
    output("restore", "last", "1.4", "--yes")
    assert bench.read("a") == LINES.replace("line 15", "step") + "mine\n"
    assert [(each["turn"], each["step"]) for each in files_json("log")["rewinds"]] == [(1, 2), (1, 1), (1, 4)]


def test_git_goes_back_to_the_step(story):
    bench = story.bench
    bench.git_init()
    bench.sh("git commit -q --allow-empty -m start")
    story.ask(*(f"echo {n} > f; git add f; git commit -qm c{n}" for n in (1, 2, 3)))
    assert "goes back as a whole" in refusal("restore", "last", "1.2", "f", "--git", "--yes")
    assert "left as it is. Going back would mean:" in refusal("restore", "last", "1.2")
    output("restore", "last", "1.2", "--git", "--yes")
    assert (bench.sh("git log --format=%s"), bench.sh("git status --short")) == (b"c1\nstart\n", b"")


def test_a_step_whose_capture_came_late_is_not_passed_off_as_clean(story):
    bench = story.bench
    with story.turn():
        story.step("echo 1 > one")
        call = bench.tracking.before_tool(SESSION, 1, step=2)
        bench.write("two")
        bench.tracking.after_tool(call, released_early=True)
    plan = bench.workspace.previews.plan(Rewind(Lineage(SESSION), 1, step=2))
    assert (plan.changes, [each.path for each in plan.not_restorable]) == ([], [".", "two"])


def test_only_the_named_paths_go_back_and_a_database_goes_whole(story, monkeypatch):
    bench = story.bench
    bench.sh("mkdir src; echo old | tee src/a src/b c")
    with closing(sqlite3.connect("app.db")) as database:
        database.execute("CREATE TABLE t (x)")
    before = bench.tree()
    story.ask("echo new | tee src/a src/b src/made c; echo x >> app.db; echo x > app.db-journal")
    after = bench.tree()
    monkeypatch.chdir("src")
    output("restore", "last", 1, "a", "../app.db", "--yes")
    del after["app.db-journal"]
    assert bench.tree() == after | {name: before[name] for name in ("src/a", "app.db")}
    output("restore", "last", 1, ".", "--yes")
    assert bench.tree() == before | {"c": after["c"]}


def test_diff_and_the_choices_take_folders_and_absolute_paths(story):
    bench = story.bench
    story.ask("mkdir src; echo new | tee src/a src/b c", question="Make three")
    for path, expected in [("src", ["src/a", "src/b"]), (bench.root / "src/b", ["src/b"]), ("./c", ["c"])]:
        assert [each["path"] for each in files_json("diff", "last", 1, path)["diffs"]] == expected
    result = files("restore", "last", 1, "--exclude", bench.root / "c", stdin="y\n")
    assert ("before turn 1: Make three" in result.stderr, list(bench.tree())) == (True, ["c"])


def test_a_restore_that_changes_nothing_says_what_would(story):
    story.ask("echo x > made")
    story.bench.write("mine")
    for flags in ([], ["--yes"]):
        result = files("restore", "last", 1, "mine", *flags)
        assert (result.exit_code, "--scope everything" in result.output) == (0, True)
        assert ("files undo" in result.output, "Go ahead" in result.output) == (False, False)
    assert "files undo" in output("restore", "last", 1, "mine", "--scope", "everything", "--yes")
    assert list(story.bench.tree()) == ["made"]


def test_a_terminal_gets_a_preview_that_fits_and_whole_commands(story, capsys, monkeypatch):
    story.bench.git_init()
    story.bench.sh("git commit -q --allow-empty -m start")
    story.ask(f"touch {'n' * 60}; git branch {'b' * 40}")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    main(["files", "restore", "last", "1", "--yes"], standalone_mode=False)
    lines = capsys.readouterr().out.splitlines()
    assert max(len(line) for line in lines if not line.startswith("    git ")) <= 80
    assert any(re.fullmatch("    git update-ref -d refs/heads/b{40} [0-9a-f]{40}", line) for line in lines)


def test_undo_says_when_it_leaves_the_current_folder(story, tmp_path):
    other = type(story)(HomeBench(tmp_path / "other", story.home), story.home, "session-other")
    for each in (story, other):
        each.ask("echo x > made")
        output("restore", each.id, 1, "--yes")
    result = files("undo", stdin="n\n")
    assert f"another folder: {other.bench.root}" in " ".join(result.stderr.split())
    assert "another folder" not in files("undo", "--here", "--yes").output
    assert (list(story.bench.tree()), other.bench.tree()) == (["made"], {})
    assert "nothing to undo in this folder" in refusal("undo", "--here")
    output("undo", files_json("log", "other")["rewinds"][0]["rewindId"][-8:], "--yes")
    assert list(other.bench.tree()) == ["made"]
    other.bench.engine.close()
