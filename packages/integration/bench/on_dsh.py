"""What the three plugins cost inside a real dsh, in memory and for a rewind."""

import os
import shlex
import signal
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from measuring import MIB, Figure, peak_resident, resident
from trees import Tree

from dsh_recovery_core.testing import Dsh, ScriptedModel, script

_WORKSPACES, _FILES, _CHAIN = 50, 1000, 30
SETTLE_SECONDS = 8  # past the start-up scan


def memory(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    with ScriptedModel() as model, Dsh(scratch / "home", model, timeout=300) as dsh:
        dsh.configure("[recover-context]\nbarrier_timeout_ms = 200_000\n")  # for the first capture, if busy
        sidecar = dsh.install().start().bridge()["sidecarPid"]
        time.sleep(SETTLE_SECONDS)
        yield Figure("Sidecar with the three plugins, idle", resident(sidecar) / MIB, "MiB")
        tree = trees[-1]
        session = dsh.create_session(tree.copy(scratch / "tree"))
        for number in range(3):
            dsh.ask(session, edits_and_commands(tree, number))
        if not dsh.call("recover-context/preview", sessionId=session, turn=3)["changes"]:
            raise SystemExit("The turn's changes were not captured.")
        yield Figure(f"After three turns and a preview in {tree.name}", resident(sidecar) / MIB, "MiB")
        yield Figure("Its peak until then", peak_resident(sidecar) / MIB, "MiB")


def workspaces(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """One turn in each. The idle minutes are not waited for: the sidecar's clock is put forward."""
    with ScriptedModel() as model, Dsh(scratch / "home", model, timeout=300) as dsh:
        dsh.python = altered_python(scratch / "python")
        sidecar = dsh.install().start().bridge()["sidecarPid"]
        for number in range(_WORKSPACES):
            session = dsh.create_session(trees[0].sample(scratch / f"tree-{number}", _FILES))
            dsh.ask(session, _append("made"))
        if not dsh.call("recover-context/preview", sessionId=session, turn=1)["changes"]:
            raise SystemExit("The turn's changes were not captured.")
        what = f"Sidecar with {_WORKSPACES} workspaces of {_FILES:,} files in use"
        yield Figure(what, resident(sidecar) / MIB, "MiB")
        os.kill(sidecar, signal.SIGUSR1)
        time.sleep(SETTLE_SECONDS)
        if dsh.bridge()["sidecarPid"] != sidecar:
            raise SystemExit("The sidecar was restarted.")
        yield Figure("The same with its clock put forward by 10 minutes", resident(sidecar) / MIB, "MiB")


def chain(trees: list[Tree], scratch: Path, repeats: int) -> Iterator[Figure]:
    """Each link asks two questions and rewinds the second, so every fork inherits one more turn than its parent.

    Once the long chain is built, its last link and a first link are rewound in turn, and each rewind is undone.
    """
    with ScriptedModel() as model, Dsh(scratch / "home", model, timeout=300) as dsh:
        dsh.install().start()
        ends = []
        for length in (1, _CHAIN):
            folder = trees[0].sample(scratch / f"tree-{length}", _FILES)
            session = dsh.create_session(folder)
            for link in range(1, length + 1):
                dsh.ask(session, _append(f"kept-{link}"))
                dsh.ask(session, _append("rewound"))
                if link < length:
                    session = _timed_rewind(dsh, session, folder)[1]["newSessionId"]
            ends.append((session, folder, []))
        for _ in range(repeats + 1):  # the first warms up
            for session, folder, times in ends:
                seconds, outcome = _timed_rewind(dsh, session, folder)
                times.append(seconds)
                dsh.call("recover-context/undo", rewindId=outcome["rewindId"])
    first, last = (statistics.median(times[1:]) for *_, times in ends)
    yield Figure("Preview and rewind of files and conversation, the first in a chain", first * 1000, "ms")
    yield Figure(f"The {_CHAIN}th in a chain", last / first, "× as long")


def altered_python(program: Path, argument: str = "") -> str:
    """Write a stand-in for `python`, which starts the sidecar through altered_sidecar.py."""
    python, starter = map(shlex.quote, (sys.executable, str(Path(__file__).with_name("altered_sidecar.py"))))
    start = f'case "$*" in *.sidecar) set -- -I {starter} {argument};; esac'
    program.write_text(f'#!/bin/sh\n{start}\nexec {python} "$@"\n')
    program.chmod(0o700)
    return str(program)


def _append(name: str) -> str:
    return script({"tool": "bash", "input": {"command": f"echo line >> {name}", "description": "Add a line"}})


def _timed_rewind(dsh: Dsh, session: str, folder: Path) -> tuple[float, dict]:
    """Of the last turn, which made the file `rewound`. These are the web UI's two requests."""
    point = {"sessionId": session, "turn": dsh.sessions.get(session).last_turn.number}
    time.sleep(0.1)  # for the work that follows a turn or an undo
    start = time.perf_counter()
    plan_id = dsh.call("recover-context/preview", **point)["planId"]
    outcome = dsh.call("recover-context/rewind", **point, planId=plan_id)
    seconds = time.perf_counter() - start
    if not outcome["changes"] or (folder / "rewound").exists():
        raise SystemExit("The rewind did not take the file back.")
    return seconds, outcome


def edits_and_commands(tree: Tree, number: int) -> str:
    """Ten times: write a file, edit it, and run a command that changes a source file and makes another."""
    steps = []
    for index, source in enumerate(tree.pick(f"turn {number}", 10)):
        path = f"made-{number}/{index}.py"
        command = f"echo >> '{source}'; cp '{source}' {path}.copy"
        steps += [
            {"tool": "write", "input": {"file_path": path, "content": "value = 1\n" + "# filler\n" * 100}},
            {"tool": "edit", "input": {"file_path": path, "old_string": "value = 1", "new_string": "value = 2"}},
            {"tool": "bash", "input": {"command": command, "description": "Copy a file"}},
        ]
    return script(*steps)
