"""Finds and stops the processes that an agent's shell commands have left running. The shim's `jobs.mjs` follows them.

dsh starts each command, and each terminal's shell, as the leader of a new POSIX session, and names the agent in its
environment. That gives three cases:

- The leader has ended. Whatever remains in its POSIX session is left over, as after `cmd &`.
- The leader is a terminal's shell. Every other process in its POSIX session is left over.
- Any other leader is alive. It is a command that dsh still follows, or a daemon that has detached itself. A daemon,
  such as tmux, gpg-agent or an editor, may be serving the user too, so it is neither reported nor stopped.

Windows has no POSIX sessions, so nothing is found there.
"""

import os
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from dsh_recovery_core.sessions.processes import agent_of

if sys.platform != "win32":
    import termios


@dataclass(frozen=True)
class _Leftover:
    """A process group, whose key is `group:<pgid>`, or all of a busy terminal, whose key is `terminal:<its id>`."""

    session_id: str  # dsh's session, not the POSIX one
    key: str
    processes: list[psutil.Process]
    shell: psutil.Process | None = None


def find() -> dict[str, list[str]]:
    """The keys of what is left running, by the session or subagent that started it."""
    found = defaultdict(list)
    for leftover in _leftovers():
        found[leftover.session_id].append(leftover.key)
    return found


def stop(params: dict[str, Any]) -> None:
    """Ask the processes under a session's `keys` to end or, with `force`, kill them."""
    chosen = [each for each in _leftovers() if each.session_id == params["sessionId"] and each.key in params["keys"]]
    # A terminal's shell goes first, or it would run the rest of its command line. It ignores SIGTERM, but not SIGHUP.
    signals = {each.shell: signal.SIGHUP for each in chosen if each.shell}
    signals |= {process: signal.SIGTERM for each in chosen for process in each.processes}
    for process, number in signals.items():
        with suppress(psutil.Error):  # if it lives on, the shim reports that
            process.send_signal(signal.SIGKILL if params["force"] else number)


def _leftovers() -> Iterator[_Leftover]:
    if sys.platform == "win32":
        return
    members = defaultdict(list)
    for pid in psutil.pids():
        with suppress(OSError):
            members[os.getsid(pid)].append(pid)
    members.pop(0, None)  # the kernel's own
    suspects = {leader_pid: pids for leader_pid, pids in members.items() if not _runs_apart_from_dsh(leader_pid)}
    dsh_started = psutil.Process(os.getppid()).create_time() if suspects else 0
    for leader_pid, pids in suspects.items():
        leader = _alive(leader_pid) if leader_pid in pids else None
        if not (leader and leader.create_time() < dsh_started):
            # What an earlier dsh left is not ours to stop: see `Sessions.orphans`.
            processes = [each for each in map(_alive, pids) if each and each.create_time() >= dsh_started]
            yield from _in_posix_session(leader, sorted(processes, key=psutil.Process.create_time))


def _runs_apart_from_dsh(pid: int) -> bool:
    """Whether Linux says that the process is alive, and is not dsh's child. That rules out nearly every leader.

    Each shell call waits for this, and psutil takes five times as long to say the same.
    """
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
            state, parent, _ = file.read(1024).rpartition(b")")[2].split(maxsplit=2)
    except (OSError, ValueError):
        return False
    return state not in b"ZX" and int(parent) != os.getppid()


def _in_posix_session(leader: psutil.Process | None, processes: list[psutil.Process]) -> Iterator[_Leftover]:
    """`processes` are its live members, oldest first, so that a parent is stopped before its children."""
    environments = map(_environment, [leader] if leader else processes)
    environment = next(filter(agent_of, environments), {})
    session_id, terminal = agent_of(environment), environment.get("DSH_PTY_SESSION_ID")
    if session_id is None:
        return
    shell = None
    if leader:
        if not (terminal and _is_child_of_dsh(leader)):
            return
        *wrappers, shell = _up_to_the_shell(leader, processes)
        processes = [process for process in processes if process != shell and process not in wrappers]
    groups = defaultdict(list)
    for process in processes:
        with suppress(OSError):
            groups[os.getpgid(process.pid)].append(process)
    yield from (_Leftover(session_id, f"group:{pgid}", group) for pgid, group in groups.items())
    if terminal and (processes or (shell and not _is_at_prompt(shell))):
        yield _Leftover(session_id, f"terminal:{terminal}", processes, shell)


def _alive(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        process.create_time()  # psutil keeps the answer, so later calls cannot fail
        if process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _environment(process: psutil.Process) -> dict[str, str]:
    try:
        return process.environ()
    except (psutil.Error, OSError):  # it has ended, or is another user's
        return {}


def _is_child_of_dsh(process: psutil.Process) -> bool:
    """A daemon that was started from a terminal has the terminal's environment, but not dsh as its parent."""
    try:
        return process.ppid() == os.getppid()
    except psutil.Error:
        return False


def _up_to_the_shell(leader: psutil.Process, processes: list[psutil.Process]) -> list[psutil.Process]:
    """The leader is the shell, unless dsh's sandbox has put bubblewrap's processes above it."""
    chain = [leader]
    for process in processes:
        with suppress(psutil.Error):
            if chain[-1].name() == "bwrap" and process.ppid() == chain[-1].pid:
                chain.append(process)
    return chain


def _is_at_prompt(shell: psutil.Process) -> bool:
    """bash takes the terminal out of canonical mode while it shows its prompt, and puts it back to run a command.

    Without Linux's /proc the terminal cannot be opened, so it counts as busy until it is closed.
    """
    try:
        descriptor = os.open(f"/proc/{shell.pid}/fd/0", os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            _, _, _, local_modes, *_ = termios.tcgetattr(descriptor)
        finally:
            os.close(descriptor)
    except (OSError, termios.error):
        return False
    return not local_modes & termios.ICANON
