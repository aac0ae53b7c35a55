"""The user saves a file while a command runs, and the command then destroys it without naming it."""

import shutil

import pytest
from support.rewind_bench import LINES, Bench, paths, reasons

from recover_context.engine import Lineage, Rewind
from recover_context.engine.capture.rescue import midway, spool

FILES = ("a.py", "extras/b.py", ".env")


@pytest.fixture(params=["watched", "unwatched"])
def bench(request, tmp_path):
    bench = Bench(tmp_path, watch=request.param == "watched")
    bench.write(".gitignore", ".env\nbuild/\n*.log\n*.key\n")
    for name in FILES:
        bench.write(name, f"{name}\n{LINES}")
    yield bench
    bench.engine.close()


def commit(bench):
    bench.git_init()
    bench.sh("git add -A && git commit -qm start")


def files(bench):
    return {path: state for path, state in bench.tree().items() if not path.startswith(".git/")}


def look(bench, call):
    call.next_look = 0
    bench.tracking.look_in(call)


def save(bench, call, name, text="mine\n"):
    bench.write(name, text)
    look(bench, call)


def offered(plan):
    return [item.path for item in plan.kept if item.reason == "saved-midway"]


def is_stored(bench, text):
    with bench.workspace.access.reading() as store:
        return store.blobs.has(midway.digest_of([text.encode()]))


@pytest.mark.parametrize(
    ("name", "command", "harm"),
    [
        ("a.py", "./script", "rm a.py"),
        (".env", "./script", "rm .env"),
        ("a.py", "./tests; git checkout .", "git checkout -q ."),
        ("extras/b.py", "./tests; rm -r extras", "rm -r extras"),
        ("extras/new", "./tests; rm -r extras", "rm -r extras"),
        ("notes", "./tests; git clean -fd", "git clean -qfd"),
    ],
)
@pytest.mark.parametrize("answer", ["keep", "overwrite"])
def test_a_save_that_is_thrown_away_is_a_question(bench, name, command, harm, answer):
    commit(bench)
    before = files(bench)
    with bench.turn(1), bench.long_command(command) as call:
        save(bench, call, name)
        saved = files(bench)
        bench.sh(harm)
    assert reasons(bench.preview(1).conflicts) == {name: "unsure"}
    bench.rewind(1, on_conflict=answer)
    assert files(bench) == (saved if answer == "keep" else before)


@pytest.mark.parametrize("harm", ["git checkout -q .", "git reset -q --hard", "git stash -q"])
@pytest.mark.parametrize("answer", ["keep", "overwrite"])
def test_git_throws_away_a_save_and_the_uncommitted_edit_before_it(bench, harm, answer):
    commit(bench)
    bench.write("a.py", "earlier\n")
    with bench.turn(1), bench.long_command(f"./tests; {harm}") as call:
        save(bench, call, "a.py", "earlier\nlater\n")
        bench.sh(harm)
    plan = bench.preview(1)
    assert (reasons(plan.conflicts), offered(plan)) == ({"a.py": "unsure"}, [])
    bench.rewind(1, on_conflict=answer)
    assert bench.read("a.py") == "earlier\n" + "later\n" * (answer == "keep")


def test_a_second_save_that_the_command_commits_is_not_taken_for_gits_own(bench):
    commit(bench)
    with bench.turn(1), bench.long_command("./release; git checkout .") as call:
        save(bench, call, "a.py", "first\n")
        save(bench, call, "a.py", "second\n")
        bench.sh("git commit -qam release")
    bench.rewind(1, on_conflict="keep")
    assert bench.read("a.py") == "second\n"


def test_saves_come_back_with_the_workspace(bench):
    with bench.turn(1), bench.long_command("sleep 3; rm -rf ../work") as call:
        save(bench, call, "a.py")
        save(bench, call, "new/deep/notes", "notes")
        saved = files(bench)
        shutil.rmtree(bench.root)
        look(bench, call)
    bench.rewind(1, on_conflict="keep")
    assert files(bench) == saved


@pytest.mark.parametrize("name", ["a.py", ".env"])
def test_a_save_that_is_overwritten_can_come_back_beside_the_file(bench, name):
    before, beside = files(bench), name.replace("a.py", "a.saved.py").replace(".env", ".env.saved")
    with bench.turn(1), bench.long_command("./script") as call:
        save(bench, call, name)
        save(bench, call, name, "the script's\n")
    worked = files(bench)
    bench.workspace.upkeep.gc(force=True)
    assert offered(bench.preview(1)) == offered(bench.preview(1, only=(name,))) == [beside]
    bench.rewind(1, on_conflict="overwrite", include=frozenset({beside}))
    assert (bench.read(beside), files(bench)[name], offered(bench.preview(1))) == ("mine\n", before[name], [])
    bench.undo()
    assert files(bench) == worked


def test_to_name_a_version_brings_back_just_that(bench):
    with bench.turn(1), bench.long_command("./script") as call:
        for text in ("one\n", "two\n", "the script's\n"):
            save(bench, call, "a.py", text)
        bench.write("made", "x")
    worked = files(bench)
    assert offered(bench.preview(1)) == ["a.saved-2.py", "a.saved.py"]
    bench.restore(Rewind(Lineage("s"), 1, only=("a.saved-2.py",)))
    assert bench.read("a.saved-2.py") == "two\n"
    assert {path: state for path, state in files(bench).items() if path != "a.saved-2.py"} == worked


def test_a_version_is_offered_once_and_not_after_it_is_forgotten(bench):
    with bench.turn(1):
        for _ in range(2):
            with bench.long_command("./tests") as call:
                save(bench, call, "token")
                bench.sh("rm token")
    assert offered(bench.preview(1)) == ["token"]
    bench.workspace.forgetting.forget([b"token"], set())
    assert paths(bench.preview(1).items()) == []


def test_a_new_file_that_is_cleaned_away_can_come_back_under_its_name(bench):
    with bench.turn(1), bench.long_command("./tests") as call:
        save(bench, call, "notes")
        bench.sh("rm notes")
    assert offered(bench.rewind(1)) == ["notes"]
    assert not (bench.root / "notes").exists()
    bench.rewind(1, include=frozenset({"notes"}))
    assert bench.read("notes") == "mine\n"


def test_a_save_just_before_a_named_deletion_comes_back(bench):
    with bench.turn(1), bench.long_command("sleep 14; rm a.py") as call:
        save(bench, call, "a.py")
        bench.sh("rm a.py")
    bench.rewind(1, on_conflict="keep")
    assert bench.read("a.py") == "mine\n"


def test_temporary_files_and_drafts_are_no_question(bench):
    before = files(bench)
    with bench.turn(1), bench.long_command("./generate") as call:
        save(bench, call, "scratch/one")
        save(bench, call, "a.py", "a draft")
        bench.sh("rm -r scratch")
        bench.write("a.py", f"a.py\n{LINES}")
    assert offered(bench.rewind(1)) == ["a.saved.py", "scratch/one"]
    assert files(bench) == before


def test_what_git_wrote_for_a_while_is_not_mentioned(bench):
    commit(bench)
    bench.write("a.py", "work")
    with bench.turn(1), bench.long_command("git stash; ./tests; git stash pop") as call:
        bench.sh("git stash -q")
        look(bench, call)
        bench.sh("git stash pop -q")
    assert paths(bench.preview(1).items()) == []


def test_what_survives_or_only_grows_is_not_mentioned(bench):
    with bench.turn(1), bench.long_command("./script") as call:
        for text in ("", "one\n", "one\ntwo\n"):
            save(bench, call, "report", text)
        bench.write("report", "one\ntwo\nthree\n")
        save(bench, call, "a.py")
        bench.sh("mv a.py c.py")
    plan = bench.preview(1)
    assert (offered(plan), paths(plan.conflicts), is_stored(bench, "one\n")) == ([], ["c.py", "report"], False)


@pytest.mark.parametrize("name", ["build/out", "run.log", ".ruff_cache/x", "app.sqlite", "new.key", ".a.py.swp"])
def test_by_products_are_not_stored(bench, name):
    with bench.turn(1), bench.long_command("./script") as call:
        save(bench, call, name, "passing")
        (bench.root / name).unlink()
    assert (offered(bench.preview(1)), is_stored(bench, "passing")) == ([], False)


@pytest.mark.parametrize("config", [{"rescue_ignored": False}, {"never_store": [".env"]}])
def test_a_secret_that_may_not_be_stored_is_not(bench, config):
    bench.restart(**config)
    with bench.turn(1), bench.long_command("./script") as call:
        save(bench, call, ".env", "secret")
        bench.sh("rm .env")
    assert not is_stored(bench, "secret")


def test_a_build_does_not_crowd_out_a_save(bench, monkeypatch):
    monkeypatch.setattr(midway, "MAX_VERSIONS", 10)
    with bench.turn(1), bench.long_command("./build") as call:
        save(bench, call, "early", "a save that is longer than what the build writes")
        for round_ in range(5):
            for number in range(30):
                bench.write(f"made/{number}", f"{number} {round_}" + "." * round_)
            look(bench, call)
        save(bench, call, "late", "another save that is longer than what the build writes")
        bench.sh("rm -r made early late")
    found = offered(bench.preview(1))
    assert (len(found), found[:2]) == (10, ["early", "late"])


def test_of_a_file_that_keeps_changing_the_last_versions_are_kept(bench):
    with bench.turn(1), bench.long_command("./script") as call:
        for number in range(10):
            save(bench, call, "progress", f"{number}" * (number + 1))
    assert [is_stored(bench, f"{number}" * (number + 1)) for number in range(6, 10)] == [False, True, True, True]


def test_housekeeping_does_not_take_a_running_call_for_a_crashed_one(bench):
    (bench.root.parent / "tidy.sh").write_text("rm scratch")
    with bench.turn(1), bench.long_command("./tests; sh ../tidy.sh") as call:
        assert any((bench.workspace.access.folder / spool.FOLDER).iterdir())
        save(bench, call, "scratch")
        bench.tracking.settle()
        bench.sh("rm scratch")
    plan = bench.preview(1)
    assert (paths(plan.conflicts), offered(plan)) == ([], ["scratch"])
