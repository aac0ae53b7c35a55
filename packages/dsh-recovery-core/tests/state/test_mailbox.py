"""A plugin's command asks the same plugin inside dsh."""

import json
import os
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import anyio
import pytest
from anyio.from_thread import start_blocking_portal

from dsh_recovery_core import RecoveryError
from dsh_recovery_core.state import mailbox
from dsh_recovery_core.testing import load_plugins


class Host:
    async def ready(self):
        return True


@pytest.fixture
def recovery(tmp_path, monkeypatch):
    monkeypatch.setattr(mailbox, "_POLL_SECONDS", 0.01)
    return load_plugins(tmp_path, {"mine": SimpleNamespace()}, host=Host())["mine"]


@contextmanager
def serving(recovery, handler, accepts=None):
    with start_blocking_portal() as portal:
        task = portal.start_task_soon(recovery.serve_terminal, int, handler, accepts)
        try:
            yield
        finally:
            task.cancel()


def refusal(recovery, number, **options):
    with pytest.raises(RecoveryError) as refused:
        recovery.ask_dsh(number, **options)
    return refused.value.code


@pytest.mark.parametrize("keep", [False, True])
def test_one_of_two_dsh_processes_answers_and_passes_refusals_on(recovery, keep):
    seen = []

    async def divide(number):
        seen.append(number)
        await anyio.sleep(0.05)
        if number < 0:
            raise RecoveryError("negative", "No.")
        return {"share": 12 // number}

    with serving(recovery, divide), serving(recovery, divide):
        assert [refusal(recovery, number, keep=keep) for number in (-1, 0)] == ["negative", "internal"]
        assert recovery.ask_dsh(4, keep=keep) == {"share": 3}
    assert seen == [-1, 0, 4]


def test_a_kept_request_that_cannot_be_deleted_at_once_is_not_carried_out_again(recovery, monkeypatch):
    """On Windows it cannot while another dsh is reading it."""
    seen, refusals, real = [], [PermissionError()], anyio.Path.unlink

    async def unlink(path, **options):
        if refusals:
            raise refusals.pop()
        await real(path, **options)

    async def note(number):
        seen.append(number)

    monkeypatch.setattr(anyio.Path, "unlink", unlink)
    with serving(recovery, note):
        for number in range(3):
            recovery.ask_dsh(number, keep=True)
    assert seen == [0, 1, 2]


def test_a_request_is_left_for_the_dsh_that_accepts_it(recovery):
    turned_down = threading.Event()

    async def never(number):
        turned_down.set()
        return False

    async def afterwards(number):
        return turned_down.is_set()

    async def double(number):
        return 2 * number

    with serving(recovery, anyio.sleep, never), serving(recovery, double, afterwards):
        assert recovery.ask_dsh(1) == 2


def test_only_a_kept_request_outlives_its_terminal_and_a_crash(recovery, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mailbox, "PICKUP_SECONDS", 0)
        patch.setattr(mailbox, "_STARTING_SECONDS", 0)
        assert [refusal(recovery, 1), refusal(recovery, 2, keep=True)] == ["dsh-down"] * 2
    folder = recovery.home / "mine" / "requests"
    (folder / "killed.request").write_text(json.dumps({"body": 3}))
    os.utime(folder / "killed.request", (0, 0))
    (folder / "newer.request").write_text(json.dumps({"body": 4, "keep": True, "version": 2}))
    (folder / "damaged.request").write_text("{")
    seen, begun = [], threading.Event()

    async def hang(number):
        begun.set()
        await anyio.sleep_forever()

    async def note(number):
        seen.append(number)

    with serving(recovery, hang):
        assert begun.wait(60)
    with serving(recovery, note):
        for number in (5, 6):  # the second is found by a later look, so the first look has ended
            recovery.ask_dsh(number)
    assert sorted(seen) == [2, 5, 6]
    assert sorted(path.stem for path in folder.glob("*.request")) == ["damaged", "newer"]
