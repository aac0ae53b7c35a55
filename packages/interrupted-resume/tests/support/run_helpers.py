"""`dsh-recovery run` as a user starts it, with real dsh under it."""

import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("dsh-recovery"))


class Run:
    """A program that starts dsh itself. Leaving the `with` block kills it and its children."""

    def __init__(self, dsh, folder, *arguments, stdin=b"", program=PROGRAM):
        self.dsh = dsh
        self._out, self._err = (Path(tempfile.mkdtemp(dir=dsh.home), name) for name in ("out", "err"))
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen(
                [program, *arguments], cwd=folder, env=dsh.env, stdin=subprocess.PIPE, stdout=out, stderr=err
            )
        if stdin:  # else the pipe stays open, as it does under many job runners
            self.process.stdin.write(stdin)
            self.process.stdin.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            kill_tree(self.process.pid)
        self.process.wait()
        self.process.stdin.close()
        print(self.stderr)

    @property
    def stdout(self):
        return self._out.read_text(encoding="utf-8")

    @property
    def stderr(self):
        return self._err.read_text(encoding="utf-8")

    def child(self):
        return child_of(self.dsh, self.process)

    def wait(self):
        return self.process.wait(self.dsh.timeout)


def child_of(dsh, process):
    """The dsh that a supervisor is running now."""

    def living():
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(process.pid).children()
            return next((each for each in children if each.status() != psutil.STATUS_ZOMBIE), None)

    return dsh.wait_for(living, "dsh to be started")


def kill_tree(pid):
    parent = psutil.Process(pid)
    parent.suspend()  # so that it starts no new child meanwhile
    for each in [*parent.children(recursive=True), parent]:
        with suppress(psutil.NoSuchProcess):
            each.kill()


def shown(dsh, session, source):
    """The texts from this source in a session's history."""
    messages = dsh.events(session, "user/message")
    return [each["content"][0]["text"] for each in messages if each["source"]["kind"] == source]
