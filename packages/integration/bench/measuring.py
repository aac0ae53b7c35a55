"""Wall time, CPU time, memory and disk space. Linux only, since it reads /proc."""

import os
import re
import statistics
import time
from pathlib import Path

from msgspec import Struct

MIB = 1 << 20


class Cost(Struct):
    wall: float  # seconds
    cpu: float
    peak: int = 0  # resident bytes


class Figure(Struct):
    """A result outside the race with the peers, with its target if it has one."""

    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(cost.wall for cost in costs), statistics.median(cost.cpu for cost in costs))


def cpu_time(pid: int) -> float:
    """Of all the process's threads. This is `clock_getcpuclockid`; /proc counts only in ticks of 10 ms."""
    return time.clock_gettime(~pid << 3 | 2)


def proc_number(pid: int, file: str, key: str) -> int:
    return int(re.search(rf"^{key}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)[1])


def resident(pid: int) -> int:
    return proc_number(pid, "status", "VmRSS") << 10


def peak_resident(pid: int) -> int:
    return proc_number(pid, "status", "VmHWM") << 10


def reset_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def disk_usage(folder: Path) -> int:
    """Allocated bytes, as `du` counts them."""
    paths = (os.path.join(top, name) for top, folders, files in os.walk(folder) for name in folders + files)
    return sum(os.lstat(path).st_blocks for path in paths) * 512
