"""Finds the paths that a command's reading names, on the disk as it is just before the command runs."""

import glob
import os
from collections.abc import Container
from dataclasses import replace
from itertools import islice

from dsh_recovery_core import Reading, Write
from recover_context.engine.model.calls import Target
from recover_context.engine.worktree.spelling import portable, real_path

_MAX_SOURCES = 10_000  # for one pattern. Past it, the files that it brings are a question.


def targets_of(reading: Reading, cwd: bytes, scratch: Container[bytes]) -> tuple[Target, ...]:
    """A file of the agent's own `scratch` is not worth recording as a source."""
    found = []
    for write in reading.writes:
        path = absolute(write.path, cwd)
        named = [each for source in write.sources for each in existing(source, cwd)]
        sources = tuple(each for each in named if each not in scratch)
        # A write through a link lands on the file behind it, unless the command has replaced the link by then.
        spellings = {path, portable(os.path.normpath(os.path.join(os.fsdecode(cwd), os.path.expanduser(write.path))))}
        if not write.glob and write.how != "delete":
            spellings.add(portable(real_path(os.fsdecode(path))))
        for each in sorted(spellings):
            becomes = _becomes(each, write, sources)
            found.append(
                Target(
                    each,
                    write.how,
                    write.glob,
                    sources,
                    write.early,
                    becomes,
                    write.only_untracked,
                    bool(named and not sources),
                )
            )
    return tuple(found)


def _becomes(path: bytes, write: Write, sources: tuple[bytes, ...]) -> bytes:
    """`cp -r a/. b` and `rsync a/ b` merge one folder into another, which `mv` never does."""
    merges = len(sources) == 1 and (not os.path.isdir(path) or (write.how == "copy" and os.path.isdir(sources[0])))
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
    if os.path.lexists(path := absolute(pattern, cwd)):
        return [path]
    found = glob.iglob(os.path.expanduser(pattern), root_dir=os.fsdecode(cwd))
    return [absolute(each if os.path.isabs(each) else f"./{each}", cwd) for each in islice(found, _MAX_SOURCES)]
