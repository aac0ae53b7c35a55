"""A running dsh, and command lines that keep their arguments as they are."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dsh_recovery_core.errors import RecoveryError

_EXIT_SECONDS = 10
_UNQUOTABLE = re.compile(r'["%\r\n]')  # cmd.exe acts on these even between quotes
_PLAIN_TO_POWERSHELL = re.compile(r"--[\w./=:-]+|-\w+|[\w./\\][\w./\\=:-]*", re.ASCII)


def command_line(command: Sequence[str], path: str | None = None) -> list[str] | str:
    """What to give `subprocess`, so that the program is found on `path` and gets its arguments as they are.

    On Windows, npm's `dsh` and `npx` are batch files. The system finds only `.exe` files by their bare name, and
    runs a batch file through cmd.exe, whose quoting `subprocess` does not know: `a&b` would run `b`.
    """
    found = shutil.which(command[0], path=path)
    words = [os.path.abspath(found) if found else command[0], *command[1:]]
    if not words[0].lower().endswith((".cmd", ".bat")):
        return words
    if unsafe := next(filter(_UNQUOTABLE.search, words), None):
        cause = f'{words[0]} is a batch file, which cannot be given `"`, `%` or a line break, as in {unsafe[:100]!r}.'
        raise RecoveryError("bad-command", f"{cause} Leave that character out.")
    quoted = " ".join('"' + re.sub(r"(\\+)\Z", r"\1\1", word) + '"' for word in words)
    return f'"{os.environ.get("COMSPEC", "cmd.exe")}" /d /v:off /s /c "{quoted}"'


def as_typed(command: Sequence[str]) -> str:
    """`command` for the user to paste: into PowerShell on Windows, and into a POSIX shell elsewhere."""
    if sys.platform != "win32":
        return shlex.join(command)
    # PowerShell takes typographic quotes for quotes too, and a line that starts with a quote for mere text.
    quoted = (word if _PLAIN_TO_POWERSHELL.fullmatch(word) else _in_powershell_quotes(word) for word in command)
    line = " ".join(quoted)
    return f"& {line}" if line.startswith("'") else line


def _in_powershell_quotes(word: str) -> str:
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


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
