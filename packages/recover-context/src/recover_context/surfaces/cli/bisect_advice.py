"""What `files bisect` advises when the scratch tree does not behave like the workspace."""

import json
import os
import shlex
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg")
_MISSING_NAMED = 8
_USE_THE_COPY = """\
Let the command install the copy, or put the copy first:
  dsh-recovery files bisect last -- uv run pytest
  dsh-recovery files bisect last -- env PYTHONPATH=src pytest"""
_EDITABLE = f"""\
If the project is installed in editable mode in an environment outside it, the
command runs the workspace's code and not the copy's.
{_USE_THE_COPY}"""
_MORE_CURES = """\
If it needs ignored files, add --copy PATH or --setup COMMAND.
If the test is newer than that point, add --copy TEST_FILE or --good POINT."""

EDITABLE_WARNING = f"""\
Warning: this project is installed in editable mode, so the tests may have run
the workspace's code at every point. A step that added a test then gets the
blame. {_USE_THE_COPY}"""
ONLY_IN_THE_WORKSPACE = """\
If it does fail in the workspace, the cause may be a file that is not stored,
such as an ignored one."""


def when_both_ends_fail(root: Path, missing: Collection[str]) -> list[str]:
    """`missing` is what the scratch tree lacks."""
    is_python = any((root / name).exists() for name in _PYTHON_PROJECT)
    return [*[_EDITABLE] * is_python, _MORE_CURES, *_lacks(missing)]


def when_it_cannot_run(program: str, missing: Collection[str]) -> list[str]:
    if os.path.dirname(program) and not os.path.isabs(program) and os.path.exists(program):
        return [f"The copy lacks that program there. Give its full path:\n  {shlex.quote(os.path.abspath(program))}"]
    return ["Check its name. If it is ignored, or newer than that point, add --copy PATH.", *_lacks(missing)]


def may_import_the_workspace(root: Path, command: Sequence[str]) -> bool:
    """Whether the command's Python environment lies outside the workspace, links to it, and is not redirected."""
    words = " ".join(command)
    if "PYTHONPATH" in words or "uv run" in words or os.environ.get("PYTHONPATH"):
        return False
    program = shutil.which(command[0])
    environments = [os.environ.get("VIRTUAL_ENV"), program and Path(program).parent.parent]
    outside = [Path(each) for each in environments if each and not Path(each).resolve().is_relative_to(root)]
    return any(project.is_relative_to(root) for each in outside for project in _editable_in(each))


def _editable_in(environment: Path) -> Iterator[Path]:
    from urllib.request import url2pathname  # slow to import

    for packages in ("lib/python*/site-packages", "Lib/site-packages"):
        for record in environment.glob(f"{packages}/*.dist-info/direct_url.json"):
            with suppress(OSError, ValueError, LookupError, TypeError):
                origin = json.loads(record.read_bytes())
                if origin["dir_info"]["editable"]:
                    yield Path(url2pathname(urlsplit(origin["url"]).path)).resolve()


def _lacks(missing: Collection[str]) -> list[str]:
    return [f"The copy lacks: {', '.join(list(missing)[:_MISSING_NAMED])}."] if missing else []
