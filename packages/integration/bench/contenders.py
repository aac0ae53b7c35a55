"""The snapshot tools that are compared. Each has a copy of the tree to itself."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from measuring import Cost, cpu_time, disk_usage, peak_resident, reset_peak

OURS, UNWATCHED, GIT, BEST_GIT, JJ = "recover-context", "without watcher", "shadow git", "tuned git", "jj"


class Contender:
    def __init__(self, root: Path, program: str = "") -> None:
        self.root, self.store, self.program = root, root.with_name("store"), program
        self.daemon: subprocess.Popen | None = None
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root.parent),  # so that no config of the user's counts
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self._peaks: list[int] | None = None

    def reset(self) -> None:
        """Start again with no snapshots."""
        self.close()
        shutil.rmtree(self.store, ignore_errors=True)

    def first(self) -> str:
        return self.capture()

    def capture(self) -> str:
        raise NotImplementedError

    def restore(self, snapshot: str) -> None:
        """Capture what is about to be replaced, then return to `snapshot`."""
        raise NotImplementedError

    def size(self) -> int:
        return disk_usage(self.store)

    def close(self) -> None:
        if self.daemon:
            self.daemon.terminate()
            self.daemon.communicate()
        self.daemon = None

    def measure(self, action: Callable[[], object], *, memory: bool = False) -> Cost:
        """Measuring `memory` adds a process to each command, so short timings are taken without it."""
        self._peaks = [0] if memory else None
        if memory and self.daemon:
            reset_peak(self.daemon.pid)
        cpu, start = self._cpu(), time.perf_counter()
        action()
        cost = Cost(time.perf_counter() - start, self._cpu() - cpu)
        if self._peaks:
            cost.peak = max(self._peaks) + (peak_resident(self.daemon.pid) if self.daemon else 0)
        self._peaks = None
        return cost

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        # A child's own rusage would count the memory of this process, from before its exec.
        timer = ["time", "--format=%M"] if self._peaks else []
        command = [*timer, self.program, *arguments]
        done = subprocess.run(command, cwd=self.root, env=self.env, input=stdin, capture_output=True)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed: {done.stderr.decode(errors='replace')}")
        if self._peaks:
            self._peaks.append(int(done.stderr.split()[-1]) << 10)
        return done.stdout

    def _cpu(self) -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return children.ru_utime + children.ru_stime + (cpu_time(self.daemon.pid) if self.daemon else 0)


class Ours(Contender):
    def __init__(self, root: Path, *, watch: bool = True, **config: object) -> None:
        super().__init__(root)
        # Without the default ignore lists, it stores the same files as the peers.
        self._options = {"watch": watch, "config": {"ignore_names": [], "ignore_patterns": [], **config}}

    def reset(self) -> None:
        super().reset()
        self.start()

    def start(self) -> None:
        worker = Path(__file__).with_name("worker.py")
        command = [sys.executable, worker, self.root, self.store, json.dumps(self._options)]
        self.daemon = subprocess.Popen(command, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.daemon.stdout.readline()

    def capture(self) -> str:
        return self._ask("capture")

    def restore(self, snapshot: str) -> None:
        self._ask(snapshot)

    def begin_turn(self) -> None:
        self._ask("begin")

    def end_turn(self) -> None:
        self._ask("end")

    def preview(self, *, changes: int) -> None:
        """Of a rewind of the last turn, which must list that many `changes`."""
        if int(self._ask("preview")) != changes:
            raise SystemExit("The preview lacks the turn's changes.")

    def rewind(self, *, changes: int) -> None:
        self.preview(changes=changes)
        self._ask("confirm")

    def note_opens(self) -> None:
        self._ask("audit")

    def files_opened(self) -> int:
        """In the tree, since `note_opens`."""
        return int(self._ask("opened"))

    def _ask(self, line: str) -> str:
        print(line, file=self.daemon.stdin, flush=True)
        return self.daemon.stdout.readline().strip() or sys.exit("The snapshot process failed.")


class ShadowGit(Contender):
    def reset(self) -> None:
        super().reset()
        self.env |= {"GIT_DIR": str(self.store), "GIT_WORK_TREE": str(self.root)}
        self.run("init", "--quiet", "--template=")

    def capture(self) -> str:
        self.run("add", "-A")
        return self.run("write-tree").decode().strip()

    def restore(self, snapshot: str) -> None:
        self.capture()
        self.run("read-tree", "--reset", "-u", snapshot)


class TunedGit(ShadowGit):
    """Asks the file monitor what changed, and does nothing more if nothing did."""

    def reset(self) -> None:
        super().reset()
        settings = {"core.untrackedCache": "true", "core.fsmonitor": "true", "core.fsync": "none"}
        settings |= {"index.version": "4", "index.skipHash": "true", "status.showUntrackedFiles": "all"}
        for key, value in (settings | {"user.name": "bench", "user.email": "bench@example.com"}).items():
            self.run("config", key, value)
        monitor = [self.program, "fsmonitor--daemon", "run"]
        self.daemon = subprocess.Popen(monitor, cwd=self.root, env=self.env, stderr=subprocess.DEVNULL)
        while not (self.store / "fsmonitor--daemon.ipc").exists():
            if self.daemon.poll() is not None:
                raise SystemExit(f"{self.program} could not start its file monitor.")
            time.sleep(0.05)

    def first(self) -> str:
        self.run("-c", "core.bigFileThreshold=1", "add", "-A")  # into one pack
        return self._commit()

    def capture(self) -> str:
        changed = [line[3:] for line in self.run("status", "--porcelain", "-z", "--no-renames").split(b"\0")[:-1]]
        if not changed:
            return self._head
        self.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=b"\0".join(changed))
        return self._commit()

    def restore(self, snapshot: str) -> None:
        changed = self.run("diff-tree", "-r", "-z", "--name-only", self.capture(), snapshot)
        paths = ("--pathspec-from-file=-", "--pathspec-file-nul")
        self.run("--literal-pathspecs", "checkout", "--no-overlay", snapshot, *paths, stdin=changed)
        self._move_head(snapshot)

    def _commit(self) -> str:
        tree = self.run("write-tree").decode().strip()
        return self._move_head(self.run("commit-tree", "-m", "snapshot", tree).decode().strip())

    def _move_head(self, commit: str) -> str:
        (self.store / "HEAD").write_text(commit + "\n")  # spares a process
        self._head = commit
        return commit


class Jj(Contender):
    def reset(self) -> None:
        self.store = self.root / ".jj"
        super().reset()
        (config := self.root.with_name("jj.toml")).write_text('snapshot.max-new-file-size = "1GiB"\n')
        self.env |= {"JJ_CONFIG": str(config), "JJ_USER": "bench", "JJ_EMAIL": "bench@example.com"}

    def first(self) -> str:
        self.run("git", "init", "--no-colocate")
        return self.capture()

    def capture(self) -> str:
        return self.run("log", "--no-graph", "-r", "@", "-T", "commit_id").decode()

    def restore(self, snapshot: str) -> None:
        self.run("restore", "--from", snapshot)


def has_monitor(git: str) -> bool:
    return b"fsmonitor--daemon" in subprocess.check_output([git, "version", "--build-options"])
