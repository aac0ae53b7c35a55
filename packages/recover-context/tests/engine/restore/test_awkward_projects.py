"""Backups of ignored files, read-only folders, files that change as they are read, and the like."""

import os

import pytest
from support.platform_limits import needing
from support.real_programs import as_root
from support.rewind_bench import LINES, paths, permissions_enforced, reasons, refused

from recover_context.engine.capture import ingest
from recover_context.engine.model.targets import Lineage, Revert, Rewind
from recover_context.engine.worktree import admission


@pytest.mark.parametrize("scope", ["agent", "everything"])
@pytest.mark.parametrize(
    ("command", "copy"),
    [
        ("mv .env .env.bak", ".env.bak"),
        ("mv .env settings.txt", "settings.txt"),
        ("cp .env env.old; echo NEW=1 > .env", "env.old"),
        ("cp unstored spare; rm unstored", "spare"),
    ],
)
def test_the_only_copy_of_what_cannot_be_restored_is_kept(bench, command, copy, scope):
    bench.write(".gitignore", ".env*\n")
    bench.write(".env", "KEY=secret")
    bench.write("unstored", LINES)
    os.utime(bench.root / ".env", (1e9, 1e9))
    bench.restart(blob_size_cap=100, rescue_ignored=False)
    with bench.turn(1):
        bench.shell(f"{command}; printf 0123456789 > as-long")
    plan = bench.rewind(1, scope=scope)
    assert (paths(plan.changes), reasons(plan.kept)) == (["as-long"], {copy: "only-copy"})
    assert paths(bench.rewind(1, scope=scope, include={copy}).changes) == [copy]


@pytest.mark.parametrize("choice", [{"on_conflict": "keep"}, {"exclude": {"a"}}])
@pytest.mark.parametrize(
    "commands",
    [
        ["mv a b"],
        ["mv a c", "echo more >> c", "mv c b"],
        # With coarse times, what this command writes looks older than it, so it counts as moved in and is kept.
        pytest.param(["mv a b; echo more >> b; echo short > short"], marks=needing("times finer than a second")),
        ["mv a old"],
        ["cp a b; echo new > a"],
        ["cp a b", "rm a"],
    ],
)
def test_a_renamed_file_stays_unless_it_gets_its_old_name_back(bench, commands, choice):
    bench.write("a", LINES)
    bench.write("old", "other")
    original, copy = bench.tree(), "old" if commands == ["mv a old"] else "b"
    with bench.turn(1):
        for command in [*commands, "echo junk > junk"]:
            bench.shell(command)
    bench.write("a", "the user's new file")
    plan = bench.rewind(1, **choice)
    assert (reasons(plan.kept)[copy], bench.tree().keys()) == ("only-copy", {"a", "old", copy})
    assert bench.read(copy).startswith(LINES)
    bench.rewind(1, on_conflict="overwrite")
    assert bench.tree() == original


@pytest.mark.parametrize(("old", "new"), [(".env", ".env.bak"), (".env", "settings"), ("settings", ".env")])
def test_a_renamed_ignored_file_stays_if_the_user_has_made_a_new_one(bench, old, new):
    bench.write(".gitignore", ".env*\n")
    bench.write(old, "KEY=secret")
    with bench.turn(1):
        bench.shell(f"mv {old} {new}")
    bench.write(old, "KEY=")
    assert reasons(bench.rewind(1, on_conflict="keep").kept)[new] == "only-copy"
    assert (bench.read(old), bench.read(new)) == ("KEY=", "KEY=secret")


@pytest.mark.parametrize(("folder", "reason"), [(".git", "never-entered"), ("dist", "unseen")])
def test_a_folder_that_was_never_seen_is_not_lost_by_being_renamed(bench, monkeypatch, folder, reason):
    monkeypatch.setattr(admission, "IGNORED_BUDGET", 1)
    bench.restart(rescue_ignored=False)
    bench.sh(f"mkdir -p lib/{folder}; echo a | tee lib/{folder}/a lib/{folder}/b")
    with bench.turn(1):
        bench.shell(f"mv lib/{folder} old")
        bench.shell("touch made")
    assert reasons(bench.rewind(1).not_restorable) == {f"lib/{folder}": reason}
    assert set(bench.tree()) == {"lib", "old", "old/a", "old/b"}


@needing("times finer than a second")
def test_a_file_that_an_earlier_conversation_only_moved_is_no_leftover(bench):
    bench.write("thesis.txt", LINES)
    with bench.turn(1, "earlier"):
        bench.shell("mkdir docs; mv thesis.txt docs; echo junk > junk")
    with bench.turn(1):
        pass
    assert paths(bench.preview(1, first_question=True).leftovers) == ["junk"]


@pytest.mark.parametrize("edited", [False, True])
def test_an_ignored_file_that_the_agent_made_and_added_to_git_is_no_conflict(bench, edited):
    bench.git_init()
    with bench.turn(1):
        bench.edit(".vscode/settings.json", "{}")
        bench.shell("git add .")
        if edited:
            bench.edit(".vscode/settings.json", '{"a": 1}')
    worked = bench.tree()
    assert paths(bench.rewind(1).changes) == [".vscode", ".vscode/settings.json"]
    bench.undo()
    assert bench.tree() == worked


def test_an_ignored_file_over_the_size_cap_and_the_allowance_is_left_and_never_stored(bench):
    bench.restart(track_size_cap=100, max_rescue_bytes=100)
    with bench.turn(1):
        bench.edit("huge.log", LINES)
    assert reasons(bench.rewind(1).not_restorable) == {"huge.log": "too-large"}
    assert (bench.read("huge.log"), bench.workspace.upkeep.verify().blobs) == (LINES, 0)


@pytest.mark.parametrize(
    "command",
    [
        "chmod u+w vendor; echo new > vendor/a",
        "chmod -R u+w vendor; rm -r vendor",
        "mkdir -p out/deep; touch out/deep/a; chmod -R a-w out",
    ],
)
def test_read_only_folders_come_and_go_with_their_files(bench, command):
    bench.sh("mkdir -p vendor/deep; echo old | tee vendor/a vendor/deep/b; chmod 555 vendor vendor/deep")
    original = bench.tree()
    with permissions_enforced():
        with bench.turn(1):
            bench.shell(command)
        worked = bench.tree()
        for last in (1, 0):  # it is cut short after the first act, then after the last

            def fail(phase, done, total, last=last):
                if phase == "write" and done == (last or total):
                    raise OSError(28, "No space left on device")

            with refused("store-failed"):
                bench.workspace.restores.run(Rewind(Lineage("s"), 1), progress=fail)
            assert bench.tree() == worked
        bench.rewind(1)
        assert bench.tree() == original
        bench.undo()
        assert bench.tree() == worked


def test_a_setuid_bit_comes_back(bench):
    bench.sh("echo old > tool; chmod 4755 tool")
    original = bench.tree()
    with bench.turn(1):
        bench.edit("tool", "new")
    bench.rewind(1)
    assert bench.tree() == original


def test_a_file_that_shrank_as_it_was_read_is_restored_as_read(bench, monkeypatch):
    real = ingest.read_chunks
    bench.write("a", LINES)
    with monkeypatch.context() as patch:
        patch.setattr(ingest, "read_chunks", lambda *file: bench.write("a", "short") or real(*file))
        before = bench.workspace.capture()
    bench.write("a", "later")
    bench.restore(before)
    assert bench.read("a") == "short"


def test_a_folder_that_is_deleted_as_it_is_scanned_comes_back_with_its_files(bench, monkeypatch):
    real = os.listdir
    bench.write("src/a")
    original = bench.tree()
    with bench.turn(1), monkeypatch.context() as patch, bench.tool():
        bench.write("src/b")
        bench.sh("touch src")
        patch.setattr(
            os, "listdir", lambda path: (os.fsencode(path).endswith(b"src") and bench.sh("rm -r src")) or real(path)
        )
    bench.rewind(1)
    assert bench.tree() == original


def test_a_file_can_be_unticked_with_the_folder_that_was_listed_for_its_sake(bench):
    bench.sh("mkdir d; touch d/a b")
    with bench.turn(1):
        bench.shell("rm d/a b")
    with bench.turn(2):
        bench.shell("rmdir d")
    target = Revert(Lineage("s"), 1)
    assert paths(bench.workspace.previews.plan(target).changes) == ["b", "d", "d/a"]
    assert paths(bench.restore(target, exclude={"d", "d/a"}).changes) == ["b"]


def test_a_diff_takes_a_lone_carriage_return_for_part_of_its_line(bench):
    bench.write("a", "1%\r2%\n")
    with bench.turn(1):
        bench.edit("a", "done\n")
    [diff] = bench.workspace.previews.diffs(Rewind(Lineage("s"), 1), ["a"])
    assert diff.text.endswith("@@ -1 +1 @@\n-done\n+1%\r2%\n")


def test_a_diff_that_would_hold_the_workspace_for_long_is_declined(bench):
    bench.write("table.csv", "".join(f"{row},old\n" for row in range(30_000)))
    with bench.turn(1):
        bench.shell("sed -i '0~20s/old/new/' table.csv")
    assert bench.workspace.previews.diffs(Rewind(Lineage("s"), 1), ["table.csv"])[0].reason == "too-large"


def test_a_workspace_that_does_not_fit_in_the_store_says_so_before_its_first_turn(bench):
    bench.restart(max_total_blob_bytes=100_000)
    for number in range(4):
        bench.write(f"f{number}", os.urandom(50_000))
    bench.tracking.warm_up()
    assert bench.tracking.shortfall.code == "store-full"
    with bench.turn(1):
        bench.shell("rm f*")
    assert bench.tracking.shortfall is None


def test_a_workspace_whose_rules_ignore_everything_says_so(bench):
    bench.git_init()
    bench.write(".git/info/exclude", "*\n")
    bench.tracking.warm_up()
    assert bench.tracking.shortfall.code == "all-ignored"
    bench.write(".git/info/exclude", "*.log\n")
    bench.tracking.warm_up()
    assert bench.tracking.shortfall is None


@pytest.mark.parametrize(
    ("source", "command"),
    [("data", "mv data/labels.csv ."), ("data", "sh tidy.sh"), ("../downloads", "mv ../downloads/labels.csv .")],
)
@needing("times finer than a second")
def test_a_file_moved_in_from_where_we_do_not_look_is_kept(bench, monkeypatch, source, command):
    monkeypatch.setattr(admission, "IGNORED_BUDGET", 1)
    bench.restart(rescue_ignored=False)
    bench.sh(f"echo data/ > .gitignore; echo 'mv data/labels.csv .' > tidy.sh; echo old > a; mkdir {source}")
    bench.sh(f"echo 1,cat | tee {source}/labels.csv {source}/other; touch -d yesterday {source}/* a")
    with bench.turn(1):
        bench.shell(command)
        bench.shell("mv a b; touch made")
    assert reasons(bench.preview(1).items())["labels.csv"] == ("unsure" if "tidy" in command else "only-copy")
    bench.rewind(1, on_conflict="keep")
    assert (bench.read("labels.csv"), {"b", "made"} & set(bench.tree())) == ("1,cat\n", set())


def test_a_file_moved_out_of_a_folder_past_max_files_is_kept(bench):
    bench.sh("mkdir data; touch a b c; echo 1,cat > data/labels.csv; touch -d yesterday data/*")
    bench.restart(max_files=3)
    with bench.turn(1):
        bench.shell("rm a b")
        bench.shell("mv data/labels.csv .")
    kept = reasons(bench.rewind(1, on_conflict="keep").kept)
    # With no watcher, the scan before the move already finds room for the folder, so the file can go back into it.
    place = "labels.csv" if "labels.csv" in kept else "data/labels.csv"
    assert bench.read(place) == "1,cat\n"


@as_root
def test_what_root_brings_back_belongs_to_the_owner_of_the_tree(bench):
    bench.sh("mkdir -p src/deep; touch src/deep/a; ln -s a src/deep/link; chown -hR 1234:1235 .")
    with bench.turn(1):
        bench.shell("rm -r src")
    bench.rewind(1)
    assert {(path.lstat().st_uid, path.lstat().st_gid) for path in bench.root.rglob("*")} == {(1234, 1235)}
    assert len(bench.tree()) == 4


@pytest.mark.parametrize("spelling", ["lib", "lib/", "./lib"])
@pytest.mark.parametrize("existed", [False, True])
def test_excluding_a_folder_keeps_everything_in_it(bench, spelling, existed):
    bench.sh("mkdir lib" if existed else "true")
    with bench.turn(1):
        bench.shell("mkdir -p lib/deep; touch lib/a lib/deep/b library")
    bench.rewind(1, exclude={spelling})
    assert set(bench.tree()) == {"lib", "lib/a", "lib/deep", "lib/deep/b"}
    bench.rewind(1, exclude={spelling}, include={"lib/a"})
    assert set(bench.tree()) == {"lib", "lib/deep", "lib/deep/b"}


def test_including_a_folder_that_has_a_row_takes_its_files_only_with_a_slash(bench):
    with bench.turn(1):
        pass
    bench.sh("mkdir mine; touch mine/a")
    assert bench.rewind(1, include={"mine"}).changes == []
    assert paths(bench.rewind(1, include={"mine/"}).changes) == ["mine", "mine/a"]


@pytest.mark.parametrize("second", ["mv b.csv docs/", "mv b.csv docs/; echo 2,dog >> docs/b.csv"])
def test_an_only_copy_is_followed_through_later_moves(bench, second):
    bench.restart(rescue_ignored=False)
    bench.sh("mkdir ../downloads docs; echo 1,cat > ../downloads/b.csv; touch -d yesterday ../downloads/b.csv")
    with bench.turn(1):
        bench.shell("mv ../downloads/b.csv .")
        bench.shell(second)
        bench.shell("touch made")
    plan = bench.rewind(1)
    assert (paths(plan.changes), reasons(plan.kept)) == (["made"], {"docs/b.csv": "only-copy"})
