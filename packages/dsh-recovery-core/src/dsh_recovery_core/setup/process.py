"""A running dsh."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dsh_recovery_core.errors import RecoveryError

_EXIT_SECONDS = 10
_UNQUOTABLE = re.compile(r'["%\r\n]')  # cmd.exe acts on these even between quotes


def command_line(command: Sequence[str]) -> list[str] | str:
    """What to give `subprocess`, so that the program is found and gets its arguments as they are.

    On Windows, npm's `dsh` and `npx` are batch files. The system finds only `.exe` files by their bare name, and
    runs a batch file through cmd.exe, whose quoting `subprocess` does not know: `a&b` would run `b`.
    """
    found = shutil.which(command[0])
    words = [os.path.abspath(found) if found else command[0], *command[1:]]
    if not words[0].lower().endswith((".cmd", ".bat")):
        return words
    if unsafe := next(filter(_UNQUOTABLE.search, words), None):
        cause = f'{words[0]} is a batch file, which cannot be given `"`, `%` or a line break, as in {unsafe[:100]!r}.'
        raise RecoveryError("bad-command", f"{cause} Leave that character out.")
    quoted = " ".join('"' + re.sub(r"(\\+)\Z", r"\1\1", word) + '"' for word in words)
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /v:off /s /c "{quoted}"'


class DshProcess(subprocess.Popen[bytes]):
    """Ending it ends dsh itself, on Windows too.

    Windows has no exec, so the process that we start is only a launcher, and dsh is among its descendants.
    """

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        super().__init__(command_line(command), **options)

    if sys.platform == "win32":

        def terminate(self) -> None:
            import psutil

            family = []
            with suppress(psutil.Error):
                if self.poll() is None:
                    family = psutil.Process(self.pid).children(recursive=True)
            super().terminate()
            for process in family:
                with suppress(psutil.Error):
                    process.kill()
            psutil.wait_procs(family, _EXIT_SECONDS)

        kill = terminate
