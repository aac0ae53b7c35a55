"""Vetoes, briefings, claims and leases, between plugins that know nothing of each other."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import anyio
import msgspec
import pytest
from support.core_helpers import plugin

from dsh_recovery_core import Claim, ConfigSection, Intent, Off, RecoveryError, Restored, Veto, file_lock
from dsh_recovery_core.plugins import dispatch
from dsh_recovery_core.testing import load_plugins, write_log

HOLD_LEASE = """
import sys, anyio, pathlib
from dsh_recovery_core.testing import load_plugins
async def hold():
    async with load_plugins(pathlib.Path(sys.argv[1]), {"other": object()})["other"].lease("root"):
        print("held", flush=True)
        await anyio.sleep(60)
anyio.run(hold)
"""


def cut_session(home, name, **header):
    first = json.dumps({"type": "session", "version": 4, "id": name, "createdAt": 1, **header})
    write_log(home, [first, '{"type":"turn/start","seq":0,"time":2,"data":{"turn":3}}'])


def me(home, **others):
    cut_session(home, "root")
    recovery = load_plugins(home, {"me": plugin(), **others}, clock=lambda: 77)["me"]
    return recovery, recovery.sessions.get("root")


def test_a_restore_is_announced_without_dsh_and_past_a_faulty_plugin(tmp_path):
    heard = []
    faulty, listener = plugin(restored=lambda: 1 / 0), plugin(restored=lambda operation: heard.append(operation))
    recovery, _ = me(tmp_path, a=faulty, b=listener)
    operation = Restored(id="1", kind="restore", session_id="root", turn=3, paths=("a.py",))
    anyio.run(recovery.restored, operation)
    assert heard == [operation]


def test_changed_files_come_from_every_plugin_once_each(tmp_path):
    first, second = plugin(changed_files=lambda session: [session.id, "b"]), plugin(changed_files=lambda: ("b", "c"))
    recovery, root = me(tmp_path, a=first, b=plugin(changed_files=lambda: None), c=second)
    assert anyio.run(recovery.changed_files, root) == ["root", "b", "c"]


def test_a_denial_beats_a_deferral(tmp_path):
    later, never = plugin(veto=lambda: Veto("later", retry_in_ms=5)), plugin(veto=lambda: Veto("never"))
    recovery, root = me(tmp_path, a=later, b=never, c=plugin(veto=lambda: None))
    assert anyio.run(recovery.veto, Intent("continue", root)) == Veto("never", plugin="b")


@pytest.mark.parametrize("hook", [lambda: 1 / 0, lambda: time.sleep(2), lambda: "no"])
def test_a_faulty_veto_defers_only_automatic_action(tmp_path, monkeypatch, hook):
    monkeypatch.setattr(dispatch, "HOOK_SECONDS", 0.1)
    recovery, root = me(tmp_path, faulty=plugin(veto=hook))
    veto = anyio.run(recovery.veto, Intent("continue", root, automatic=True))
    assert (veto.plugin, veto.retry_in_ms) == ("faulty", 30_000)
    assert anyio.run(recovery.veto, Intent("rewind", root)) is None


def test_briefings_survive_a_faulty_neighbour(tmp_path, caplog):
    async def last(intent):
        return [intent.language]

    others = {"a": lambda: ["one"], "b": lambda: 1 / 0, "c": lambda: "not a list", "d": last}
    recovery, root = me(tmp_path, **{name: plugin(briefing=hook) for name, hook in others.items()})
    assert anyio.run(recovery.briefing, Intent("continue", root, language="zh")) == ["one", "zh"]
    assert sorted(record.name for record in caplog.records) == ["b", "c"]


def test_tryfirst_and_trylast_order_the_calls_and_their_answers(tmp_path):
    finished = []

    def briefing(name, delay, **options):
        async def hook():
            await anyio.sleep(delay)
            finished.append(name)
            return [name]

        return plugin(briefing=(hook, options))

    recovery, root = me(
        tmp_path,
        a=briefing("last", 0, trylast=True),
        b=briefing("plain", 0.01),
        c=briefing("first", 0.02, tryfirst=True),
    )
    assert anyio.run(recovery.briefing, Intent("continue", root)) == finished == ["first", "plain", "last"]


@pytest.mark.parametrize(
    ("config", "active", "expected"),
    [("", ["other"], None), ("", ["other", "rival"], Off("rival")), ("[me]\nenabled = false", ["rival"], Off())],
)
def test_a_plugin_is_off_by_its_config_or_beside_a_rival(tmp_path, config, active, expected):
    async def active_plugins():
        return active

    (tmp_path / "recovery.toml").write_text(config)
    schema = msgspec.defstruct("Config", [("enabled", bool, True)])
    mine = plugin(config=lambda: ConfigSection(schema), rivals=lambda: ["rival"])
    recovery = load_plugins(tmp_path, {"me": mine}, host=SimpleNamespace(active_plugins=active_plugins))["me"]
    assert anyio.run(recovery.check_off) == recovery.off == expected
    active.clear()
    assert recovery.off == expected  # dsh has not been asked again yet
    assert anyio.run(recovery.check_off) == (Off() if config else None)


@pytest.mark.skipif(sys.platform == "win32", reason="dsh holds a session by a semaphore there")
def test_a_session_is_running_if_its_turn_is_open_in_some_dsh(tmp_path):
    recovery, root = me(tmp_path)
    is_running = recovery.sessions.is_running
    assert not is_running(root)
    assert not is_running(root, {"root": False, "other": True})
    assert is_running(root, {"root": True})
    with file_lock(Path(root.log).with_name("session.lock")):
        assert is_running(root)
        with open(root.log, "a") as log:
            log.write('{"type":"turn/end","seq":1,"time":3,"data":{"turn":3,"reason":{"kind":"completed"}}}\n')
        assert not is_running(recovery.sessions.get("root"))


def test_a_claim_covers_cut_subagents_and_is_announced(tmp_path):
    heard = []
    cut_session(tmp_path, "child", parentSession="root", origin="subagent")
    cut_session(tmp_path, "../grandchild", parentSession="child", origin="subagent")
    cut_session(tmp_path, "fork", parentSession="root")
    recovery, root = me(tmp_path, other=plugin(claimed=lambda claim: heard.append(claim)))
    anyio.run(recovery.claim, "dismiss", root)
    assert [claim.session_id for claim in heard] == ["root", "child", "../grandchild"]

    restarted, _ = me(tmp_path)
    expected = Claim(session_id="../grandchild", turn=3, root_id="root", action="dismiss", plugin="me", at=77)
    assert restarted.handled(restarted.sessions.get("../grandchild")) == expected
    assert restarted.handled(restarted.sessions.get("fork")) is None
    assert len(list((tmp_path / "dsh-recovery" / "claims").iterdir())) == 3


def test_stored_claims_open_and_unreadable_ones_still_count(tmp_path):
    recovery, root = me(tmp_path)
    path = tmp_path / "dsh-recovery" / "claims" / "root" / "3.json"
    path.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[1] / "samples" / "claim-v1.json", path)
    assert recovery.handled(root).action == "continue"
    for unreadable in (path.read_text().replace('"version":1', '"version":2'), "{"):
        path.write_text(unreadable)
        assert recovery.handled(root).action == "unknown"


def test_a_lease_excludes_other_processes_until_they_are_killed(tmp_path):
    recovery, _ = me(tmp_path)

    async def take(times=1):
        async with recovery.lease("root", wait=0):
            return times == 1 or await take()

    with subprocess.Popen([sys.executable, "-c", HOLD_LEASE, tmp_path], stdout=subprocess.PIPE) as holder:
        try:
            holder.stdout.readline()
            with pytest.raises(RecoveryError, match="Another recovery action"):
                anyio.run(take)
        finally:
            holder.kill()
    with pytest.raises(RecoveryError, match="Another recovery action"):
        anyio.run(take, 2)
    assert anyio.run(take)


@pytest.mark.parametrize(
    ("config", "prompt", "expected"),
    [("", "fix it", "en"), ("", "修复 a.py", "zh"), ("", "修正してください", "en"), ('language="zh"', "fix it", "zh")],
)
def test_language(tmp_path, config, prompt, expected):
    (tmp_path / "recovery.toml").write_text(config)
    assert me(tmp_path)[0].language(prompt) == expected
