"""`dsh-recovery files` over logs and snapshots that the test writes, the original plugin's among them."""

import json
import os
import shutil
import signal
import sqlite3
import threading
import time
from contextlib import closing, redirect_stderr, suppress
from pathlib import Path

import anyio
import msgspec
import pytest
from click.testing import CliRunner
from support.platform_limits import needing
from support.rewind_bench import advance_clock, refused, tree_of

from dsh_recovery_core.cli import main
from dsh_recovery_core.sessions.lines import zstd
from dsh_recovery_core.testing import load_plugins, write_log
from recover_context import plugin
from recover_context.config import NAME, Config
from recover_context.dsh.context import workspaces_of
from recover_context.dsh.notes import fork_title, sentence
from recover_context.dsh.operations import housekeeping
from recover_context.dsh.recording.record import record_of
from recover_context.engine.store.journal import Operation
from recover_context.engine.workspaces import Workspaces

SAMPLES = Path(__file__).parents[1] / "samples"
AFTER_TURN_2 = {"a.txt": "a2\n", "same.txt": "same\n", "lost.txt": "found\n", "made.txt": "made\n"}


def files(*arguments, stdin=None):
    return CliRunner().invoke(main, ["files", *map(str, arguments)], input=stdin, catch_exceptions=False)


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def source(dsh_home, workspace, monkeypatch):
    """Where the original kept its snapshots of session `s`, which has had three turns."""
    monkeypatch.setenv("DSH_RECOVERY_DISABLE", "checkpoint-resume,interrupted-resume")
    events = [(kind, {"turn": n, "reason": {"kind": "completed"}}) for n in (1, 2, 3) for kind in ("start", "end")]
    rows = [{"type": f"turn/{kind}", "seq": seq, "time": 1, "data": data} for seq, (kind, data) in enumerate(events)]
    header = {"type": "session", "version": 4, "id": "s", "createdAt": 1, "cwd": str(workspace)}
    write_log(dsh_home, map(json.dumps, [header, *rows]))
    for name, text in AFTER_TURN_2.items():
        (workspace / name).write_text(text, newline="\n")
    return shutil.copytree(SAMPLES / "original", dsh_home / "storages" / "recover-context" / "s")


@needing("file modes")
def test_imported_points_rewrite_files_and_never_delete(source, workspace):
    untouched = tree_of(source)
    for _ in range(2):
        [imported] = json.loads(files("import", "--json").stdout)
        assert (imported["points"], len(imported["problems"])) == (3, 1)
    assert tree_of(source) == untouched
    shutil.rmtree(source)
    assert (files("gc").exit_code, files("verify").exit_code) == (0, 0)
    turns = json.loads(files("log", "s", "--json").stdout)["turns"]
    assert [(each["turn"], each["changed"], each["snapshot"]) for each in turns][:2] == [
        (1, 3, "imported"),
        (2, 2, "imported"),
    ]

    (workspace / "a.txt").chmod(0o755)
    (workspace / "same.txt").write_text("mine\n", newline="\n")
    before = tree_of(workspace)
    files("restore", "s", 2, "--yes")
    assert texts(workspace) == {**AFTER_TURN_2, "a.txt": "a1\n", "src/gone.txt": "gone\n", "same.txt": "mine\n"}
    assert (workspace / "a.txt").stat().st_mode & 0o777 == 0o755
    files("undo", "--yes")
    assert tree_of(workspace) == before

    outcome = json.loads(files("restore", "s", 1, "--scope", "everything", "--yes", "--json").stdout)
    assert texts(workspace) == {**AFTER_TURN_2, "a.txt": "a0\n", "src/gone.txt": "gone\n"}
    reasons = {item["path"]: item["reason"] for item in outcome["notRestorable"]}
    assert reasons == {"lost.txt": "not-stored", "made.txt": "unseen"}


def test_a_session_that_went_on_is_restored_across_both_kinds_of_snapshot(source, workspace):
    files("import")
    with closing(Workspaces(source.parent, Config())) as engine:
        tracking = engine.get(workspace).tracking
        tracking.turn_started("s", 3)
        call = tracking.before_tool("s", 3)
        (workspace / "a.txt").write_text("a3\n", newline="\n")
        (workspace / "new.txt").write_text("new\n", newline="\n")
        tracking.after_tool(call)
    assert files("restore", "s", 2, "--yes").exit_code == 0
    assert texts(workspace) == {**AFTER_TURN_2, "a.txt": "a1\n", "src/gone.txt": "gone\n"}


def test_files_go_back_though_the_log_ends_in_zero_bytes(source, workspace, dsh_home):
    files("import")
    [log] = dsh_home.glob("sessions/*/s/*.jsonl")
    log.with_suffix(".jsonl.zstd").write_bytes(
        b"".join(map(zstd.compress, log.read_bytes().splitlines(True))) + bytes(512)
    )
    log.unlink()
    assert files("restore", "s", 2, "--yes").exit_code == 0
    assert texts(workspace) == {**AFTER_TURN_2, "a.txt": "a1\n", "src/gone.txt": "gone\n"}


def test_a_conflict_is_refused_until_a_side_is_chosen(source, workspace):
    files("import")
    (workspace / "a.txt").write_text("mine \x1b[2J\n", newline="\n")
    assert "-mine \\x1b[2J\n+a1\n" in files("diff", "s", 2).stdout
    refusal = files("restore", "s", 2, stdin="y\n")
    assert (refusal.exit_code, "--on-conflict" in refusal.stderr, "src" in texts(workspace)) == (1, True, False)
    assert (
        files("restore", "s", 2, "--on-conflict", "overwrite", "--exclude", "src/gone.txt", stdin="y\n").exit_code == 0
    )
    assert texts(workspace) == {**AFTER_TURN_2, "a.txt": "a1\n"}


@pytest.mark.parametrize(
    "index",
    [
        '{"at": 1, "files": {"../out": {"size": 1}}}',
        '{"at": 1, "files": {".git/config": {"size": 1}}}',
        '{"at": 1, "files": {"a": {"size": 1, "sha": "../x"}}}',
        '{"at": 1, "files": {}, "late": true}',
        "{",
    ],
)
def test_an_index_that_cannot_be_believed_is_left_out(source, index):
    (source / "baseline.json").write_text(index)
    [imported] = json.loads(files("import", "s", "--json").stdout)
    assert (imported["points"], "baseline.json was left out" in imported["problems"][0]) == (2, True)
    assert "no snapshot" in files("restore", "s", 1, "--yes").stderr


def test_a_raced_index_is_imported_with_a_warning(source):
    (source / "baseline.json").write_text('{"at": 1, "files": {}, "raced": true}')
    [imported] = json.loads(files("import", "s", "--json").stdout)
    assert (imported["points"], "is marked `raced`" in imported["problems"][0]) == (3, True)


def test_imported_points_expire_and_give_their_space_back(source, monkeypatch):
    files("import")
    assert json.loads(files("gc", "--json").stdout)[0]["storeBytes"] > 0
    advance_clock(monkeypatch, 31 * 24 * 3600)
    files("gc")
    assert json.loads(files("log", "--json").stdout)["turns"] == []
    assert list(source.parent.glob("*/store.db*")) == []
    assert json.loads(files("import", "--json").stdout)[0]["points"] == 3
    assert files("verify").exit_code == 0


@pytest.mark.parametrize(("hours", "swept"), [(23, False), (25, True)])
def test_dsh_sweeps_a_store_that_has_lain_unused_for_a_day(source, dsh_home, monkeypatch, hours, swept):
    class TwoRoundsDone(Exception):
        pass

    async def sleep(seconds):
        if next(rounds):
            raise TwoRoundsDone

    files("import")
    [store], rounds = source.parent.glob("*/store.db"), iter([False, True])
    advance_clock(monkeypatch, 31 * 24 * 3600)
    os.utime(store, (time.time() - hours * 3600,) * 2)
    monkeypatch.setattr(anyio, "sleep", sleep)
    recovery = load_plugins(dsh_home, {NAME: plugin})[NAME]
    with closing(workspaces_of(recovery)), pytest.raises(TwoRoundsDone):
        anyio.run(housekeeping.keep_house, recovery)
    assert store.exists() != swept


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(source, monkeypatch):
    assert files("import").stderr == ""
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    reader, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    with open(reader, "rb", buffering=0) as screen:
        with open(terminal, "w", encoding="utf-8") as stderr, redirect_stderr(stderr):
            main(["files", "restore", "s", "2", "--yes"], standalone_mode=False)
        shown = b""
        with suppress(OSError):  # how a terminal says that its other end has closed
            while chunk := screen.read(4096):
                shown += chunk
    assert (b"Writing files" in shown, b"3/3" in shown) == (True, True)


@needing("POSIX")
def test_ctrl_c_during_a_restore_puts_the_files_back_and_says_so(source, workspace, monkeypatch):
    real, pending = os.replace, [signal.SIGINT]

    def replace(*paths):
        real(*paths)
        if pending:
            signal.pthread_kill(threading.main_thread().ident, pending.pop())
            time.sleep(0.1)  # the handler runs in the main thread

    files("import")
    before = tree_of(workspace)
    monkeypatch.setattr(os, "replace", replace)
    result = files("restore", "s", 2, "--yes")
    assert (result.exit_code, tree_of(workspace)) == (1, before)
    assert "no file was changed" in result.stderr


def test_verify_names_the_damage(source):
    files("import")
    with closing(sqlite3.connect(next(source.parent.glob("*/store.db")))) as store, store:
        store.execute("UPDATE chunks SET data = x'00'")
    result = files("verify")
    assert (result.exit_code, "damaged: a version of a.txt" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["restore", "nobody", 1], 1, "no session"),
        (["restore", "s", 9], 1, "Its turns are 1 to 3"),
        (["restore", "s", 0], 2, "POINT"),
        (["diff", "s", 1, "--revert", "--scope", "everything"], 2, "no `scope`"),
        (["undo"], 1, "nothing to undo"),
        (["undo", "../x"], 1, "no rewind"),
        (["import", "../s"], 1, "left no snapshots"),
    ],
)
def test_every_no_has_a_reason(source, arguments, code, words):
    result = files(*arguments)
    assert (result.exit_code, words in result.output) == (code, True)


def test_a_wrong_config_is_named(source, dsh_home):
    (dsh_home / "recovery.toml").write_text("[recover-context]\nmax_file = 1\n")
    assert files("--help").exit_code == 0
    assert "`max_files`" in files("log").stderr


def test_a_version_1_record_is_read_and_a_newer_one_refused():
    payload = json.loads((SAMPLES / "record-v1.json").read_text())
    undo = record_of(Operation(id="r", kind="rewind", at=0).with_payload(payload)).reversed()
    assert (undo.leaves, undo.opens, undo.brings_back["pinned"]) == ("session-b", "session-a", True)
    with refused("store-newer"):
        record_of(Operation(id="r", kind="rewind", at=0).with_payload({**payload, "version": 2}))


def test_a_record_with_the_optional_fields_is_read_whole():
    def holds(read, stored):
        """A later release may add fields, but must keep these."""
        return (
            all(holds(read[key], each) for key, each in stored.items()) if isinstance(stored, dict) else read == stored
        )

    for payload in json.loads((SAMPLES / "record-v1-all-fields.json").read_text()):
        record = record_of(Operation(id="r", kind="rewind", at=0).with_payload(payload))
        assert holds(msgspec.to_builtins(record), payload)


def test_a_forks_title_is_distinct_and_fits():
    assert fork_title("Parser (rewind 1)", ["Parser (rewind 4)", "Other (rewind 9)"], "en") == "Parser (rewind 5)"
    first = fork_title("解析" * 40, [], "zh")
    second = fork_title(first, [first], "zh")
    assert (len(second.encode()) <= 80, second) == (True, first.replace("1", "2"))


def test_a_note_is_one_short_line_whatever_the_names():
    note = sentence("left", "en", ["a\nb", *(f"file-{number}" for number in range(500))])
    assert ("\n" in note, "and 461 more" in note, len(note) < 1000) == (False, True, True)
