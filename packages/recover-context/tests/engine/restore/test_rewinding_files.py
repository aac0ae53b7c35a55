"""What a rewind, a revert and an undo do to files."""

import itertools
import os

import msgspec
import pytest
from support.platform_limits import needing
from support.rewind_bench import LINES, paths, permissions_enforced, reasons, refused, tree_of

from recover_context.engine.model.targets import Choices, Lineage, Revert, Rewind, Undo
from recover_context.engine.worktree import admission


@pytest.mark.parametrize("scope", ["agent", "everything"])
@pytest.mark.parametrize(("before", "after"), [("", "data/\n"), ("data/\n", ""), ("", "*.db\n"), ("*.db\n", "")])
def test_a_file_survives_its_ignore_rule_coming_or_going(bench, before, after, scope):
    bench.write(".gitignore", before)
    bench.write("data/x.db", "precious")
    original = bench.tree()
    with bench.turn(1):
        bench.shell(f"printf '{after}' > .gitignore")
    assert paths(bench.rewind(1, scope=scope).changes) == [".gitignore"]
    assert bench.tree() == original


@pytest.mark.parametrize("scope", ["agent", "everything"])
def test_past_max_files_nothing_is_deleted_and_the_plan_says_so(bench, scope):
    for number in range(20):
        bench.write(f"f{number:02}")
    bench.restart(max_files=5)
    with bench.turn(1):
        bench.edit("f00", "changed")
        bench.edit("f18", "changed")
        with bench.tool():
            (bench.root / "f19").unlink()
    assert not bench.workspace.capture().complete
    assert reasons(bench.rewind(1, scope=scope).not_restorable) == {".": "max-files"}
    assert (len(bench.tree()), bench.read("f00"), bench.read("f18")) == (20, "x", "x")


def test_raising_max_files_does_not_make_old_files_look_new(bench):
    for number in range(6):
        bench.write(f"d{number}/f")
    original = bench.tree()
    bench.restart(max_files=2)
    with bench.turn(1):
        pass
    bench.restart(max_files=100)
    bench.rewind(1, scope="everything")
    assert bench.tree() == original


def test_a_file_that_the_user_created_is_kept_unless_ticked(bench):
    with bench.turn(1):
        bench.shell("cat in.csv || true")
    bench.write("in.csv", "mine")
    assert [(item.path, item.author.kind) for item in bench.rewind(1).kept] == [("in.csv", "user")]
    assert bench.read("in.csv") == "mine"
    bench.rewind(1, include={"in.csv"})
    assert bench.tree() == {}


def test_the_users_lines_are_merged_and_undo_is_exact(bench):
    bench.write("a.py", LINES)
    with bench.turn(1):
        bench.edit("a.py", LINES.replace("line 1\n", "agent\n"))
    bench.write("a.py", bench.read("a.py").replace("line 20", "user"))
    both = bench.tree()
    (diff,) = bench.workspace.previews.diffs(Rewind(Lineage("s"), 1), ["a.py"])
    assert "-agent\n+line 1\n" in diff.text
    assert [item.action for item in bench.rewind(1).changes] == ["merge"]
    assert bench.read("a.py") == LINES.replace("line 20", "user")
    bench.undo()
    assert bench.tree() == both


def test_a_merge_needs_no_git(bench, monkeypatch):
    bench.write("a.py", LINES)
    with bench.turn(1):
        bench.edit("a.py", "agent\n" + LINES)
    bench.write("a.py", "agent\n" + LINES + "user\n")
    monkeypatch.setenv("PATH", "")
    bench.rewind(1)
    assert bench.read("a.py") == LINES + "user\n"


def test_conflicts_refuse_until_each_is_kept_or_overwritten(bench):
    bench.write("text", "old\n")
    bench.write("binary", b"\0old")
    with bench.turn(1):
        bench.shell("echo agent | tee text binary new")
    bench.sh("echo user | tee text binary new")
    edited = bench.tree()
    expected = {"text": "same-lines", "binary": "binary", "new": "created-then-edited"}
    assert reasons(bench.preview(1).conflicts) == expected
    with refused("conflict"):
        bench.rewind(1, include={"text"})
    bench.rewind(1, on_conflict="keep")
    assert bench.tree() == edited
    bench.rewind(1, on_conflict="overwrite", exclude={"new"})
    assert [bench.read(name) for name in expected] == ["old\n", "\0old", "user\n"]
    bench.undo()
    assert bench.tree() == edited


def test_rewinding_a_turn_without_tools_writes_nothing(bench):
    with bench.turn(1):
        bench.edit("a.txt", "agent")
    bench.write("a.txt", "user")
    with bench.turn(2):
        pass
    before = os.stat(bench.root / "a.txt")
    assert bench.rewind(2).changes == []
    assert os.stat(bench.root / "a.txt").st_ctime_ns == before.st_ctime_ns


def test_an_unreadable_file_is_named_and_left(bench):
    bench.sh("echo secret > locked; mkdir closed; touch closed/f; chmod 0 locked closed")
    with permissions_enforced():
        for turn in (1, 2):
            with bench.turn(turn):
                bench.edit("a.txt", f"turn {turn}")
        assert reasons(bench.rewind(2).not_restorable) == {"locked": "unreadable", "closed": "unreadable"}
    bench.sh("chmod 700 locked closed")
    assert bench.read("a.txt") == "turn 1"
    bench.rewind(1, scope="everything")
    assert set(bench.tree()) == {"locked", "closed", "closed/f"}


def test_shell_changes_are_reversed_with_their_modes(bench):
    bench.sh("echo a > go.mod; echo b > run.sh; chmod 750 run.sh; chmod 600 go.mod")
    original = bench.tree()
    with bench.turn(1):
        bench.shell("rm go.mod; sed -i s/b/c/ run.sh; chmod 644 run.sh; mkdir -p x/y; cat > x/y/z <<EOF\nhi\nEOF")
    assert {item.author.via for item in bench.rewind(1).changes} == {"shell"}
    assert bench.tree() == original


def test_writes_that_no_snapshot_covers_are_listed(bench):
    bench.git_init()
    bench.write("node_modules/p/index.js")
    bench.write("big", "x" * 200)
    bench.write("../other/x.txt", "mine")
    bench.restart(track_size_cap=100, rescue_ignored=False)
    with bench.turn(1):
        bench.edit("../other/x.txt")
        bench.edit("node_modules/p/index.js", "patched")
        bench.edit("big", "y" * 300)
        bench.shell("git commit -q --allow-empty -m x")
    assert reasons(bench.rewind(1).not_restorable) == {
        str(bench.root.parent / "other/x.txt"): "outside",
        "node_modules/p/index.js": "never-entered",
        "big": "too-large",
        ".git/HEAD": "git-head",
    }
    assert bench.read("big") == "y" * 300


def test_content_over_the_blob_cap_is_not_restorable_but_is_backed_up_before_deletion(bench):
    bench.write("old", "x" * 200)
    bench.restart(blob_size_cap=100)
    with bench.turn(1):
        bench.edit("old", "small")
        bench.edit("new", "y" * 200)
    after = bench.tree()
    assert reasons(bench.rewind(1).not_restorable) == {"old": "not-stored"}
    assert set(bench.tree()) == {"old"}
    bench.undo()
    assert bench.tree() == after


def test_every_git_folder_and_file_stays_byte_identical(bench):
    bench.git_init()
    bench.sh("echo a > a.txt; git add .; git commit -qm a; echo b > a.txt; git add .; git worktree add -q wt")
    bench.sh("git init -q lib; echo x > lib/x; echo y > wt/y")
    original = bench.tree()
    with bench.turn(1):
        bench.edit("lib/x", "changed")
        bench.shell("echo changed > wt/y")
    bench.rewind(1)
    assert bench.tree() == original


@needing("any file name")
def test_odd_bytes_and_names_come_back_exactly(bench):
    names = ["中文 名.txt", "-rf", "new\nline", os.fsdecode(b"bad\xff\xfe")]
    contents = [os.urandom(2_500_000), "汉字".encode("gbk"), "text\r\n".encode("utf-16"), b""]
    for name, content in zip(names, contents, strict=True):
        bench.write(name, content)
    original = bench.tree()
    with bench.turn(1):
        bench.shell("rm ./*")
    assert b"bad\\\\xff" in msgspec.json.encode(bench.rewind(1))
    assert bench.tree() == original


def test_every_change_of_kind_is_reversed_without_touching_the_outside(bench):
    make = {
        "absent": "true",
        "file": "echo {tag} > {name}",
        "executable": "echo run > {name}; chmod +x {name}",
        "link": "ln -s ../outside {name}",
        "dangling": "ln -s {tag} {name}",
        "folder": "mkdir {name}; echo {tag} > {name}/inner",
    }
    bench.write("../outside/inner", "untouched")
    outside = tree_of(bench.root.parent / "outside")
    pairs = list(itertools.product(make, repeat=2))
    bench.sh(";".join(make[old].format(name=f"{old}-{new}", tag="old") for old, new in pairs))
    original = bench.tree()
    with bench.turn(1):
        bench.shell("rm -r ./*;" + ";".join(make[new].format(name=f"{old}-{new}", tag="new") for old, new in pairs))
    changed = bench.tree()
    bench.rewind(1)
    assert bench.tree() == original
    bench.undo()
    assert bench.tree() == changed
    assert tree_of(bench.root.parent / "outside") == outside


def test_nothing_is_written_through_a_link_that_replaced_a_folder(bench):
    bench.write("d/f")
    with bench.turn(1):
        bench.shell("rm d/f")
    bench.sh("rmdir d; mkdir ../elsewhere; ln -s ../elsewhere d")
    assert reasons(bench.rewind(1).not_restorable) == {"d/f": "blocked"}
    assert os.listdir(bench.root.parent / "elsewhere") == []


def test_a_folder_that_the_agent_made_stays_while_it_holds_the_users_file(bench):
    with bench.turn(1):
        bench.edit("d/e/agent")
    bench.write("d/user")
    bench.rewind(1)
    assert set(bench.tree()) == {"d", "d/user"}


@needing("times finer than a second")
def test_without_rescue_an_ignored_secret_never_reaches_the_store(bench):
    bench.restart(rescue_ignored=False)
    bench.write(".gitignore", ".env*\n")
    bench.write(".env", "MARKER-one")
    with bench.turn(1):
        bench.edit(".env", "MARKER-two")
    bench.write(".env.local", "MARKER-user")
    plan = bench.rewind(1, scope="everything")
    assert (reasons(plan.not_restorable), paths(plan.kept)) == ({".env": "ignored"}, [".env.local"])
    assert bench.workspace.upkeep.verify().blobs == 1
    assert not any(b"MARKER" in (content or b"") for _, content in tree_of(bench.store).values())


def test_ignored_files_that_the_session_created_go_and_come_back(bench):
    bench.write("dist/old.js")
    with bench.turn(1):
        bench.shell("echo a > dist/new.js; echo b > run.log; echo c > edited.log")
    bench.write("edited.log", "user's")
    built = bench.tree()
    for _ in range(2):
        assert reasons(bench.rewind(1).kept) == {"edited.log": "ignored-changed"}
        assert set(bench.tree()) == {"dist", "dist/old.js", "edited.log"}
        bench.undo()
        assert bench.tree() == built


def test_an_ignored_folder_past_the_budget_is_unseen_and_left(bench, monkeypatch):
    monkeypatch.setattr(admission, "IGNORED_BUDGET", 3)
    with bench.turn(1):
        bench.shell("mkdir dist; touch dist/1 dist/2 dist/3 dist/4")
    assert reasons(bench.rewind(1).not_restorable) == {"dist": "unseen"}
    assert len(bench.tree()) == 5


def test_reverting_a_middle_turn_keeps_the_others_and_is_not_reversed_twice(bench):
    for turn, name in enumerate("abc", 1):
        with bench.turn(turn):
            bench.edit(name)
    assert paths(bench.restore(Revert(Lineage("s"), 2)).changes) == ["b"]
    assert set(bench.tree()) == {"a", "c"}
    bench.write("b")
    bench.rewind(1)
    assert set(bench.tree()) == {"b"}


def test_a_fork_inherits_its_ancestors_turns_up_to_the_cut(bench):
    for turn in (1, 2, 3):
        with bench.turn(turn):
            bench.edit(f"parent{turn}")
    with bench.turn(3, "fork"):
        bench.edit("fork3")
    bench.restart()
    plan = bench.restore(Rewind(Lineage("fork", (("s", 2),)), 2))
    assert set(bench.tree()) == {"parent1", "parent3"}
    assert [(item.path, item.author.session) for item in plan.kept] == [("parent3", "s")]


def test_leftovers_are_listed_for_a_first_question_and_deleted_only_when_named(bench):
    bench.git_init()
    with bench.turn(1, "earlier"):
        bench.shell("touch junk edited tracked; git add tracked")
    with bench.turn(1, "busy"):
        bench.edit("in-use")
    bench.write("edited", "user")
    with bench.turn(1):
        pass
    target = Rewind(Lineage("s"), 1, first_question=True, busy=frozenset({"busy"}))
    assert paths(bench.restore(target).leftovers) == ["junk"]
    assert "junk" in bench.tree()
    assert paths(bench.restore(target, leftovers={"junk", "edited"}).changes) == ["junk"]
    assert "junk" not in bench.tree()


def test_a_plan_that_differs_from_the_preview_is_refused(bench):
    with bench.turn(1):
        bench.edit("a")
    target, plan_id = Rewind(Lineage("s"), 1), bench.preview(1).plan_id
    assert bench.workspace.previews.check(target, Choices(exclude={"a"}), plan_id).changes == []
    with bench.turn(2):
        bench.edit("b")
    with refused("plan-changed"):
        bench.workspace.restores.run(target, plan_id=plan_id)
    assert set(bench.tree()) == {"a", "b"}


def test_an_operation_is_found_by_id_and_undone_only_once(bench):
    operation = bench.workspace.restores.begin("rewind", session="s", turn=1, payload={"queue": ["hello"]})
    bench.workspace.restores.commit(operation.id)
    bench.workspace.restores.update(operation.id, {"fork": "f"})
    bench.workspace.restores.finish(operation.id)
    bench.restart()
    assert bench.engine.of_operation(operation.id).restores.get(operation.id).payload_as(dict) == {"fork": "f"}
    bench.restore(Undo(operation.id))
    with refused("already-undone"):
        bench.restore(Undo(operation.id))
    with refused("unknown-rewind"):
        bench.engine.of_operation("../nonsense")


def test_the_log_and_the_briefing_name_what_each_turn_changed(bench):
    with bench.turn(1):
        bench.shell("mkdir d; touch d/a b passing")
        bench.shell("rm passing")
        bench.write("users")
    with bench.turn(2):
        bench.edit("c")
    assert bench.workspace.history.changed_in_turn(Lineage("s"), 1) == ["b", "d/a"]
    assert [(each.turn, each.changed, each.restorable) for each in bench.workspace.history.turns()][1] == (2, 1, True)


def test_the_users_edit_is_listed_although_the_agents_changes_to_that_file_cancel_out(bench):
    bench.write("a", "old")
    with bench.turn(1):
        pass
    bench.write("a", "the user's")
    with bench.turn(2):
        bench.shell("mv a b")
        bench.shell("mv b a")
    assert [(item.path, item.author.kind) for item in bench.rewind(1).items()] == [("a", "user")]
