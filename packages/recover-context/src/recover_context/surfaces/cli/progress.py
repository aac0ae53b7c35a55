"""The progress bar, and Ctrl-C while it shows."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from recover_context.engine import Progress
from recover_context.errors import Code

_PHASES = {"read": "Reading files", "write": "Writing files", "verify": "Checking snapshots", "import": "Importing"}


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn())
    with Bar(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        tasks: dict[str, Any] = {}

        def advance(phase: str, done: int, total: int) -> None:
            if phase not in tasks:
                tasks[phase] = bar.add_task(_PHASES[phase], total=None)
            bar.update(tasks[phase], completed=done, total=total or None)

        yield advance


@contextmanager
def interruptible_bar() -> Iterator[Progress]:
    """A bar for a restore. Ctrl-C makes the restore fail at its next file, which rolls it back.

    A plain `KeyboardInterrupt` would leave the restore's thread running. A second Ctrl-C kills the process.
    """
    pressed = False

    def press(*_: object) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with progress_bar() as show:

        def advance(phase: str, done: int, total: int) -> None:
            if pressed:
                raise Code.INTERRUPTED.error()
            show(phase, done, total)

        usual = signal.signal(signal.SIGINT, press)
        try:
            yield advance
        finally:
            signal.signal(signal.SIGINT, usual)
