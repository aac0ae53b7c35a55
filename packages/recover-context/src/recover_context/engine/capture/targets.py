"""Finds the paths that a command's reading names, on the disk as it is just before the command runs."""

import glob
import os
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from stat import S_ISREG
from tempfile import gettempdir

from msgspec import structs

from dsh_recovery_core import Reading, Write
from recover_context.engine.landmarks import SIDE_FILES
from recover_context.engine.model.calls import Target
from recover_context.engine.model.files import within
from recover_context.engine.worktree.content import read_start
from recover_context.engine.worktree.disks import means_absent, native
from recover_context.engine.worktree.spelling import portable, real_path, spell_one_twice
from recover_context.engine.worktree.stamps import stat_of
from recover_context.folder_roles import is_version_control

_MAX_SOURCES = 10_000  # for one pattern. Past it, the files that it brings are a question.
_PATH = re.compile(r"""(?<![\w.:/~-])(?:~|\.\.)?/[^\s\0'"`;|&<>(),*]+""")
_MAX_WORDS, _MAX_MENTIONED = 32, 4
_WORD = re.compile(r"""(?:(?<!\w)[A-Za-z]:(?=[\\/]))?[^\s\0'"`;|&<>(),*=:?\[\]{}]+""")
_QUOTED = re.compile(r"""(?=(['"])([^'"\0\n]{1,255})\1)""")  # looks ahead, since quotes nest
_PROGRAMS = (b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_MAX_LOOKS = 2000  # at the disk, for the words of one command


def targets_of(reading: Reading, cwd: bytes, scratch: Container[bytes]) -> tuple[Target, ...]:
    """A file of the agent's own `scratch` is not worth recording as a source."""
    found: list[Target] = []
    for write in reading.writes:
        path = absolute(write.path, cwd)
        named = [each for source in write.sources for each in existing(source, cwd)]
        sources = tuple(each for each in named if each not in scratch)
        # A write through a link lands on the file behind it, unless the command has replaced the link by then.
        spellings = {path, portable(os.path.normpath(os.path.join(os.fsdecode(cwd), os.path.expanduser(write.path))))}
        if not write.glob and write.how != "delete":
            spellings.add(portable(real_path(os.fsdecode(path))))
        target = Target(
            path, write.how, write.glob, sources, write.early, write.late, only_untracked=write.only_untracked
        )
        target = structs.replace(target, from_scratch=bool(named and not sources), times=_times(write, reading))
        found += (
            structs.replace(target, path=each, becomes=_becomes(each, write, sources)) for each in sorted(spellings)
        )
    return tuple(found)


def _times(write: Write, reading: Reading) -> int | None:
    """A formatter saves a file once. A loop or a package manager may do so any number of times."""
    parts = [part for part in reading.parts if any(each.path == write.path for each in part.writes)]
    is_counted = all((part.complete or write.how == "rewrite") and not part.repeats for part in parts)
    return len(parts) if is_counted else None


def plain_files(reading: Reading, targets: tuple[Target, ...], workspace: bytes) -> list[bytes] | None:
    """The workspace's files that a command names, if a look at them tells all about its known writes. Otherwise None.

    It does not for git's work, a folder, a link, or a part such as `mkdir`, which names no write.
    """
    unnamed = any(part.complete and not (part.only_reads or part.writes) for part in reading.parts)
    by_version_control = reading.git_moves or reading.git_rewrites_tree or reading.commits_elsewhere
    if (
        unnamed
        or by_version_control
        or reading.makes_links
        or any(each.glob or each.how == "unpack" for each in targets)
    ):
        return None
    paths = {path for each in targets for path in (each.path, *each.sources)}
    if not all(map(_is_plain, paths)):
        return None
    spelt = {portable(real_path(os.fsdecode(path))) for path in paths}  # as a disk that ignores case has it
    if spell_one_twice(paths | spelt):  # after `mv README readme`, only the folder's listing shows a change
        return None
    return sorted({path.removeprefix(workspace + b"/") for path in spelt if within(path, workspace)})


def _is_plain(path: bytes) -> bool:
    if any(map(is_version_control, path.lower().split(b"/"))):
        return False
    try:
        stat = stat_of(path)
    except OSError as error:
        return means_absent(error)
    return S_ISREG(stat.st_mode) and stat.st_nlink == 1


def mentioned(command: str, cwd: bytes, workspace: bytes, scratch: Container[bytes]) -> tuple[bytes, ...]:
    """The first few files outside the workspace that occur anywhere in `command`. One file stands for a folder."""
    found: dict[bytes, None] = {}
    for word in islice(_PATH.finditer(command), _MAX_WORDS):
        path = absolute(word[0], cwd)
        if not (within(path, workspace) or within(workspace, path) or path == portable(real_path(gettempdir()))):
            with suppress(OSError), os.scandir(path) as listing:
                path = next((portable(os.fsdecode(each.path)) for each in listing if each.is_file()), path)
            if os.path.isfile(path) and path not in scratch and not _is_program(path):
                found[path] = None
    return tuple(islice(found, _MAX_MENTIONED))


def at_risk(command: str, reading: Reading, cwd: bytes) -> tuple[bytes, ...]:
    """The files that occur as a word in a command which may write more than its reading says. Programs do not count."""
    if reading.complete:
        return ()
    texts = (*_WORD.findall(command), *(text for _, text in _QUOTED.findall(command)))
    # `sqlite:///app.db` is a relative path, and a backslash at the end escapes a quote.
    words = dict.fromkeys(each.removeprefix("///").rstrip("\\") for each in texts)
    folders = dict.fromkeys(map(os.fsdecode, (cwd, *(absolute(each, cwd) for each in reading.folders))))
    paths = (os.path.join(folder, os.path.expanduser(word)) for word in words for folder in folders)
    files = (portable(real_path(each)) for each in islice(paths, _MAX_LOOKS) if os.path.isfile(each))
    whole = (file + suffix for file in dict.fromkeys(files) for suffix in (b"", *SIDE_FILES))
    return tuple(each for each in whole if os.access(each, os.W_OK) and not _is_program(each))


def _is_program(path: bytes) -> bool:
    """Some disks call every file executable, so only its start can tell."""
    return os.access(path, os.X_OK) and read_start(path, 4).startswith(_PROGRAMS)


def _is_folder(path: bytes) -> bool:
    return os.path.isdir(native(path))


def _becomes(path: bytes, write: Write, sources: tuple[bytes, ...]) -> bytes:
    """`cp -r a/. b` and `rsync a/ b` merge one folder into another, which `mv` never does."""
    merges = len(sources) == 1 and (not _is_folder(path) or (write.how == "copy" and _is_folder(sources[0])))
    return sources[0] if merges else b""


def from_anywhere(reading: Reading) -> Reading:
    """What is still known of a command if nobody knows the folder that it starts in."""

    def is_absolute(path: str) -> bool:
        return os.path.isabs(os.path.expanduser(path))

    writes = tuple(each for each in reading.writes if all(map(is_absolute, (each.path, *each.sources))))
    folders = tuple(filter(is_absolute, reading.folders))
    return replace(reading, complete=reading.complete and writes == reading.writes, writes=writes, folders=folders)


def absolute(path: str, cwd: bytes) -> bytes:
    """The links on the way are followed, but not the last name."""
    folder, name = os.path.split(os.path.join(os.fsdecode(cwd), os.path.expanduser(path)))
    is_folder = name in ("", ".", "..")
    return portable(real_path(os.path.join(folder, name)) if is_folder else real_path(folder) / name)


def existing(pattern: str, cwd: bytes) -> list[bytes]:
    if os.path.lexists(native(path := absolute(pattern, cwd))):
        return [path]
    found = glob.iglob(os.path.expanduser(pattern), root_dir=os.fsdecode(cwd))
    return [absolute(each if os.path.isabs(each) else f"./{each}", cwd) for each in islice(found, _MAX_SOURCES)]
