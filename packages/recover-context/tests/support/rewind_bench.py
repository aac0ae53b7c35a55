"""A scratch workspace with an engine on it, and shorthand for playing the agent."""

import ctypes
import os
import signal
import stat
import time
from contextlib import contextmanager
from unittest import mock

import pytest
from support import portable_shell
from support.platform_limits import needs

from dsh_recovery_core import RecoveryError
from recover_context.config import Config
from recover_context.engine.capture import ingest
from recover_context.engine.model.targets import Choices, Lineage, Rewind, Undo
from recover_context.engine.workspaces import Workspaces
from recover_context.engine.worktree.watcher import can_watch

LINES = "".join(f"line {number}\n" for number in range(1, 21))


class Bench:
    def __init__(self, base, watch=True, **config):
        self.root, self.store = base / "work", base / "store"
        self.root.mkdir(parents=True, exist_ok=True)
        self.watch, self.config = watch, config
        self.engine = None
        self.restart()

    def restart(self, **config):
        if self.engine:
            self.engine.close()
        self.config |= config
        self.engine = Workspaces(self.store, Config(**self.config), watch=self.watch)
        self.workspace = self.engine.get(self.root)
        self.tracking = self.workspace.tracking

    @property
    def database(self):
        return next(self.store.glob("*/store.db"))

    def write(self, path, content="x"):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, path):
        return (self.root / path).read_text()

    def sh(self, command):
        return portable_shell.run(command, self.root)

    def needs_watcher(self):
        if not (self.watch and can_watch(os.fsencode(self.root))):
            pytest.skip("needs a watcher")

    def git_init(self):
        self.sh("git init -q . && git config user.name t && git config user.email t@example.com")

    def tree(self):
        return tree_of(self.root)

    @contextmanager
    def turn(self, number, session="s"):
        self.tracking.turn_started(session, number)
        self.current = (session, number)
        yield
        self.tracking.turn_ended(session, number)

    @contextmanager
    def tool(self, path=None, **shell):
        call = self.tracking.before_tool(*self.current, path, **shell)
        assert call.error is None
        yield call
        self.tracking.after_tool(call)

    @contextmanager
    def long_command(self, command, run=None, seconds=15, **shell):
        """A call that began `seconds` ago, and ran `run` in its first moments. In the block, the user works."""
        began = time.time() - seconds
        with mock.patch("time.time", return_value=began):
            call = self.tracking.before_tool(*self.current, command=command, **shell)
        if run:
            before = self.tree()
            self.sh(run)
            for path, state in self.tree().items():
                if state != before.get(path) and (self.root / path).lstat().st_mtime > time.time() - seconds:
                    os.utime(self.root / path, (began + 0.5,) * 2, follow_symlinks=os.name == "nt")
        yield call
        self.tracking.after_tool(call)

    def edit(self, path, content="x"):
        with self.tool(path):
            self.write(path, content)

    def shell(self, command):
        with self.tool(command=command):
            self.sh(command)

    def preview(self, turn, session="s", **options):
        return self.workspace.previews.plan(Rewind(Lineage(session), turn, **options))

    def rewind(self, turn, session="s", scope="agent", **choices):
        return self.restore(Rewind(Lineage(session), turn, scope), **choices)

    def restore(self, target, **choices):
        self.last, plan = self.workspace.restores.run(target, Choices(**choices))
        return plan

    def confirm(self, target, plan, meanwhile=lambda: None, **choices):
        """Carry out a previewed `plan` in dsh's two stages, with `meanwhile` between them."""
        restores, choices = self.workspace.restores, Choices(**choices)
        checked = self.workspace.previews.check(target, choices, plan.plan_id)
        meanwhile()
        self.last = restores.begin("rewind").id
        try:
            return restores.apply(self.last, target, choices, checked.plan_id, checked=True)
        finally:
            restores.finish(self.last)

    def undo(self, **choices):
        return self.restore(Undo(self.last), **choices)


def tree_of(root):
    """Every path with its mode and its bytes or link target, read without the engine."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (os.path.join(folder, name) for name in folders + files):
            mode = os.lstat(path).st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root).replace(os.sep, "/")] = (mode, content)
    return found


def paths(items):
    return [item.path for item in items]


def reasons(items):
    return {item.path: item.reason for item in items}


@contextmanager
def refused(code):
    with pytest.raises(RecoveryError) as caught:
        yield caught
    assert caught.value.code == code, caught.value.message


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def in_child(action):
    """Run `action` in a forked process, and say whether that was killed."""
    needs("fork")
    pid = os.fork()
    if pid == 0:
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


@contextmanager
def permissions_enforced():
    """Root ignores file modes. Suspend that privilege for this thread, so that a refusal is the kernel's own."""
    needs("file modes")
    if os.geteuid() != 0:
        yield
        return
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~0b110  # CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)


def record_reads(monkeypatch):
    """The names of the files that captures read from now on."""
    names, real = [], ingest.read_chunks

    def read(path, status):
        names.append(os.fsdecode(os.path.basename(path)))
        return real(path, status)

    monkeypatch.setattr(ingest, "read_chunks", read)
    return names


def advance_clock(monkeypatch, seconds):
    real, real_ns = time.time, time.time_ns
    monkeypatch.setattr(time, "time", lambda: real() + seconds)
    monkeypatch.setattr(time, "time_ns", lambda: real_ns() + int(seconds * 1e9))
