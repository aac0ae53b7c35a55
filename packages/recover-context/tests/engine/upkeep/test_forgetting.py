"""`files forget`, judged by the raw bytes of everything under the store folder."""

import hashlib
import os
import random
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support.platform_limits import needing
from support.rewind_bench import die, in_child, reasons
from support.store_tools import MIB, benches_in, files, files_json, sql

from recover_context.engine import Entry, ImportedPoint, Kind
from recover_context.engine.worktree.scan import READ_BATCH

# zstd cannot compress random bytes, so it keeps them as they are and a search of the raw files finds them.
SECRET, SECOND, PUBLIC = (random.Random(seed).randbytes(6_000) for seed in range(3))
HOLDER = (
    "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); "
    "c.execute('SELECT * FROM meta').fetchall(); print(flush=True); input()"
)


@pytest.fixture
def benches(dsh_home, tmp_path, monkeypatch):
    with benches_in(dsh_home, tmp_path, "one", "two") as benches:
        monkeypatch.chdir(benches[0].root)
        yield benches


@pytest.fixture
def bench(benches):
    return benches[0]


def raw_bytes(file):
    """On POSIX, closing a database file in this process would drop the locks that SQLite holds on it."""
    if os.name == "posix":
        return subprocess.check_output(["cat", file])
    return file.read_bytes() if file.stat().st_size and not file.name.endswith("-shm") else b""  # which is locked


def holders(bench, content=SECRET):
    """The files under the store folder that hold any of a dozen short pieces of `content`."""
    pieces = [content[start : start + 16] for start in range(0, len(content), len(content) // 12)]
    raw = {file: raw_bytes(file) for file in bench.store.rglob("*") if file.is_file()}
    return [file.name for file, data in raw.items() if any(piece in data for piece in pieces)]


def forget(bench, *paths):
    assert holders(bench), "the test should have stored the secret"
    result = files("forget", *paths, "--yes")
    assert result.exit_code == 0, result.output
    assert (holders(bench), files("verify").exit_code) == ([], 0)


@contextmanager
def open_elsewhere(database):
    with subprocess.Popen([sys.executable, "-c", HOLDER, database], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        yield
        process.communicate(b"\n")


def test_every_version_and_copy_goes_while_others_have_the_store_open(bench):
    bench.write("keys/prod", SECRET)
    bench.write("notes", PUBLIC)
    for number in range(20):
        bench.write(f"packed/{number}", str(number))
    with bench.turn(1):
        bench.edit("keys/prod", SECRET + b"a difference")
        bench.edit("keys/prod", SECOND)
        bench.shell("cp keys/prod copy; rm -r notes packed")
    bench.sh("rm -r keys copy; echo keys > .gitignore")
    bench.workspace.capture()
    with open_elsewhere(bench.database):
        forget(bench, "keys")
    assert (holders(bench, SECOND), bool(holders(bench, PUBLIC))) == ([], True)
    plan = bench.rewind(1, scope="everything")
    assert reasons(plan.not_restorable) == {"keys/prod": "not-stored"}
    assert (bench.tree()["notes"][1], len(os.listdir(bench.root / "packed"))) == (PUBLIC, 20)


def test_a_file_that_was_stored_as_a_difference_from_a_forgotten_one_still_restores(bench):
    text = PUBLIC * 2 + random.Random(9).randbytes(9_000)
    bench.write("config", SECRET + text)
    with bench.turn(1):
        bench.shell("cp config config.orig")
        bench.edit("config", text)
        bench.edit("config", text + b"more")
    with bench.turn(2):
        bench.shell("rm config")
    assert sql(bench, "SELECT max(depth) FROM blobs") == [(2,)]
    forget(bench, "config.orig")
    bench.rewind(2)
    assert bench.tree()["config"][1] == text + b"more"


def test_a_backup_that_only_undo_names_goes(bench):
    with bench.turn(1):
        bench.edit("token.log", SECRET)
        bench.edit("other", PUBLIC)
    bench.rewind(1)
    forget(bench, bench.root / "token.log")
    assert reasons(bench.undo().not_restorable) == {"token.log": "not-stored"}
    assert list(bench.tree()) == ["other"]


def test_a_copy_of_an_ignored_file_goes_from_another_workspace_too(benches):
    bench, other = benches
    bench.write("token.log", SECRET)
    other.write("copy", SECRET)
    bench.workspace.capture(), other.workspace.capture()
    forget(bench, "token.log")
    other.write("again", SECRET)
    other.workspace.capture()
    assert holders(bench) == []


def test_free_pages_a_damaged_store_and_a_cut_merge_go(bench):
    bench.write("key", SECRET)
    bench.workspace.capture()
    bench.restart()
    folder = bench.database.parent
    (folder / "store.damaged").write_bytes(bench.database.read_bytes())
    (folder / "tmpmerge").mkdir()
    (folder / "tmpmerge/ours").write_bytes(SECRET)
    with bench.workspace.access.locked() as (store, _), store.transaction():
        store.blobs.put_stream([SECRET + b"as merged for a preview"])
        store.blobs.delete(store.blobs.put_stream([SECRET * 3 + os.urandom(50_000)]))
    assert "store.damaged will be deleted" in files("forget", "key", stdin="n\n").stderr
    forget(bench, "key")


def test_imported_points_lose_it_and_a_new_import_does_not_bring_it_back(bench):
    def import_(content):
        entry = Entry(Kind.FILE, 0o100644, len(content), 0, hashlib.sha256(content).digest())
        bench.workspace.import_points("s", [ImportedPoint(0, 1, {b"key": entry}, lambda _: [content])])

    import_(SECRET)
    forget(bench, "key")
    for content in (SECRET, SECOND):
        import_(content)
        assert holders(bench, content) == []
    assert reasons(bench.rewind(1, scope="everything").not_restorable) == {"key": "not-stored"}


def test_a_copy_in_the_original_plugins_snapshots_is_named(bench):
    bench.write("key", SECRET)
    bench.workspace.capture()
    copy = bench.store / "session/blobs" / hashlib.sha256(SECRET).hexdigest()
    copy.parent.mkdir(parents=True)
    copy.write_bytes(SECRET)
    (bench.store / "session/baseline.json").write_text("{}")
    places = " ".join(files_json("forget", "key", "--yes")["mayRemainIn"])
    assert (str(copy) in places, "dsh's session logs" in places, holders(bench)) == (True, True, [copy.name])


@pytest.mark.parametrize("neighbours", [0, 20])
def test_it_is_never_stored_again(bench, neighbours):
    bench.write("keys/a", SECRET)
    bench.workspace.capture()
    forget(bench, "keys")
    with bench.turn(1):
        with bench.tool():
            for name, content in {"copy": SECRET, "a-copy-of-new": SECOND, "keys/new": SECOND}.items():
                bench.write(name, content)
            for number in range(neighbours):
                bench.write(f"n{number}", str(number))
        bench.edit("keys/new", PUBLIC)
        bench.edit("copy", "harmless")
    assert files("gc").exit_code == 0
    assert [holders(bench, content) for content in (SECRET, SECOND, PUBLIC)] == [[], [], []]


def test_a_copy_is_not_stored_although_many_files_lie_between_it_and_the_secret(bench):
    bench.write("keys/a", SECRET)
    bench.workspace.capture()
    forget(bench, "keys")
    for name in ("a/copy", "keys/new"):
        bench.write(name, SECOND)
    for number in range(READ_BATCH):
        bench.write(f"b/{number}", PUBLIC)
    bench.workspace.capture()
    assert (holders(bench, SECOND), bool(holders(bench, PUBLIC))) == ([], True)


def test_a_restore_neither_overwrites_nor_deletes_what_it_cannot_back_up(bench):
    bench.write("key", "harmless")
    bench.write("replaced", "old")
    bench.write("source/key", SECRET)
    with bench.turn(1):
        bench.edit("other")
    forget(bench, "key", "source")
    with bench.turn(2):
        bench.shell("cat source/key | tee replaced made made.log; echo y > other")
        bench.edit("key", SECOND)
    with bench.turn(1, "later"):
        pass
    assert [item.path for item in bench.preview(1, "later", first_question=True).leftovers] == ["other"]
    worked = bench.tree()
    for scope in ("agent", "everything"):
        plan = bench.rewind(2, scope=scope)
        assert reasons(plan.not_restorable) == dict.fromkeys(["key", "replaced", "made", "made.log"], "not-stored")
        assert bench.tree() == worked | {"other": (worked["other"][0], b"x")}
    assert (holders(bench), holders(bench, SECOND), plan.warnings) == ([], [], [])


@pytest.mark.parametrize("tool", ["edit", "shell"])
def test_a_forgotten_ignored_file_is_not_rescued_again(bench, tool):
    bench.write(".gitignore", ".env")
    for turn, content in enumerate([SECRET, SECOND], 1):
        bench.write(".env", content)
        with bench.turn(turn):
            bench.edit(".env", "") if tool == "edit" else bench.shell("rm .env")
        if turn == 1:
            forget(bench, ".env")
    assert holders(bench, SECOND) == []
    assert reasons(bench.rewind(2).not_restorable) in ({".env": "not-stored"}, {".env": "ignored"})


@pytest.mark.parametrize("size", [6_000, 10 * MIB])
def test_content_of_unknown_digest_is_kept_out_when_it_is_streamed_in(bench, size):
    content = SECRET + os.urandom(size)
    bench.write("key", content)
    bench.workspace.capture()
    forget(bench, "key")
    with bench.workspace.access.locked() as (store, _), store.transaction():
        assert store.blobs.left_out(store.blobs.put_stream([content]))
    assert holders(bench, content) == []


def test_empty_files_still_restore_after_a_forgotten_path_was_empty(bench):
    bench.sh("touch key empty")
    with bench.turn(1):
        bench.edit("key", SECRET)
        bench.shell("rm empty")
    forget(bench, "key")
    bench.rewind(1)
    assert bench.read("empty") == ""


@needing("any file name")
def test_it_shows_what_will_go_and_asks(bench):
    bench.write("key", SECRET)
    bench.write("copy\x1b[2J", SECRET)
    bench.workspace.capture()
    result = files("forget", "key", stdin="n\n")
    assert (result.exit_code, "copy\\x1b[2J" in result.stderr, bool(holders(bench))) == (1, True, True)
    result = files("forget", "key", stdin="y\n")
    assert (result.exit_code, "dsh's session logs" in result.stdout, holders(bench)) == (0, True, [])


@pytest.mark.parametrize("path", [".", "..", "/nowhere/key"])
def test_a_path_that_is_in_no_workspace_is_refused(bench, path):
    bench.write("key", SECRET)
    bench.workspace.capture()
    result = files("forget", "key", path, "--yes")
    assert (result.exit_code, "inside a workspace" in result.stderr, bool(holders(bench))) == (1, True, True)


def test_running_it_again_finishes_what_a_crash_cut_short(bench):
    def crash():
        pytest.MonkeyPatch().setattr("recover_context.engine.store.database.Database.shrink", lambda _: die())
        files("forget", "key", "--yes")

    bench.write("key", SECRET)
    bench.workspace.capture()
    bench.restart()
    assert in_child(crash)
    forget(bench, "key")


@needing("git")
def test_content_that_git_has_committed_under_another_name_stays(bench):
    bench.git_init()
    bench.write(".env.example", PUBLIC)
    bench.sh("git add .; git commit -qm example")
    with bench.turn(1):
        bench.shell("cp .env.example .env")
        bench.edit(".env", SECRET)
    forget(bench, ".env")
    with bench.turn(2):
        bench.shell("rm .env.example")
    bench.rewind(2)
    assert bench.tree()[".env.example"][1] == PUBLIC
