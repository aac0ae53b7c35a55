"""Writes an old tree into a folder that is ours to fill: an export, or the scratch tree of a bisection."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_IRWXU, S_ISDIR, S_ISLNK

from recover_context.engine.model.files import Entry, Progress, is_folder, parents, same
from recover_context.engine.worktree.disks import native
from recover_context.engine.worktree.stamps import stamp
from recover_context.errors import DamagedBlob

Content = Callable[[bytes], Iterable[bytes]]
_PERMISSIONS = 0o777  # no setuid bit: the copy may have another owner
_MAX_SCRIPT = 1 << 20
_WITH_PATHS = [
    "bin/*",
    *(
        f"{packages}/{name}"
        for packages in ("lib/*/site-packages", "Lib/site-packages")
        for name in ("*.pth", "*.egg-link", "_*editable*.py", "*.dist-info/direct_url.json")
    ),
]


class ScratchTree:
    """With `stands_for`, a link into that folder is pointed at the same place in this tree."""

    def __init__(self, root: Path, stands_for: Path | None = None) -> None:
        self.root, self._stands_for = root, stands_for
        self._written: dict[bytes, tuple[Entry, bytes]] = {}  # with each one's stamp

    def move_to(
        self, tree: Mapping[bytes, Entry], content: Content, progress: Progress | None = None
    ) -> dict[bytes, str]:
        """Write only what differs, or has been changed since we wrote it. Returns what failed, with the cause.

        Files that others have added stay, as they do when git checks out a commit.
        """
        failed: dict[bytes, str] = {}
        stale = [path for path, (entry, _) in self._written.items() if not self._holds(path, entry, tree.get(path))]
        for path in sorted(stale, reverse=True):
            self._remove(path)
        wanted = sorted(tree.keys() - self._written.keys())
        for done, path in enumerate(wanted, 1):
            if failed.keys().isdisjoint(parents(path)):  # or we might write through a link
                try:
                    self._write(path, tree[path], content)
                except OSError as error:
                    failed[path] = error.strerror or str(error)
                except DamagedBlob:
                    failed[path] = "its stored copy is damaged"
            if progress:
                progress("write", done, len(wanted))
        return failed

    def copy_in(self, source: Path, path: bytes) -> None:
        """Copy a file or folder, in place of whatever is at `path`."""
        target = self._at(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        if not source.is_dir():
            shutil.copy2(source, target)
            return
        shutil.copytree(source, target, symlinks=True, ignore=_special_files)
        for folder, folders, files in os.walk(target):
            for link in (each for name in folders + files if (each := Path(folder, name)).is_symlink()):
                if (inside := self._turned_inward(before := os.readlink(link))) != before:
                    link.unlink()
                    link.symlink_to(inside)
        if self._stands_for and (target / "pyvenv.cfg").exists():
            self._move_environment(target, self._stands_for)

    def _move_environment(self, environment: Path, workspace: Path) -> None:
        """A Python environment has absolute paths to itself and, if that is installed as editable, to the project."""
        old = re.compile(re.escape(os.fsencode(workspace)) + rb"(?=[/\\\"'\s]|\Z)")
        for file in (each for pattern in _WITH_PATHS for each in environment.glob(pattern)):
            if file.resolve() == file and file.is_file() and file.stat().st_size < _MAX_SCRIPT:
                text = file.read_bytes()
                if b"\0" not in text and old.search(text):
                    file.chmod(file.stat().st_mode | S_IRWXU)
                    file.write_bytes(old.sub(lambda _: os.fsencode(self.root), text))

    def _at(self, path: bytes) -> Path:
        return Path(os.fsdecode(native(os.fsencode(self.root) + b"/" + path)))

    def _holds(self, path: bytes, written: Entry, wanted: Entry | None) -> bool:
        try:
            stat = os.lstat(self._at(path))
        except OSError:
            return False
        if is_folder(written):
            return is_folder(wanted) and S_ISDIR(stat.st_mode)
        return same(written, wanted) and stamp(stat) == self._written[path][1]

    def _remove(self, path: bytes) -> None:
        del self._written[path]
        with suppress(OSError):  # it is gone, or is a folder that holds others' files
            if self._is_reachable(path):
                os.rmdir(self._at(path)) if _is_real_folder(self._at(path)) else os.unlink(self._at(path))

    def _is_reachable(self, path: bytes) -> bool:
        return all(_is_real_folder(self._at(folder)) for folder in parents(path))

    def _write(self, path: bytes, entry: Entry, content: Content) -> None:
        target = self._at(path)
        if self._stands_for and not (is_folder(entry) and _is_real_folder(target)):  # a command may have made one
            shutil.rmtree(target) if _is_real_folder(target) else target.unlink(missing_ok=True)
        if is_folder(entry):
            if not _is_real_folder(target):
                target.mkdir(entry.mode & _PERMISSIONS | S_IRWXU)
        elif S_ISLNK(entry.mode):
            target.symlink_to(self._turned_inward(os.fsdecode(b"".join(content(entry.digest)))))
        else:
            _create(target, entry.mode & _PERMISSIONS, content(entry.digest))
        self._written[path] = entry, stamp(os.lstat(target))

    def _turned_inward(self, link: str) -> str:
        if self._stands_for and Path(link).is_relative_to(self._stands_for):
            return str(self.root / Path(link).relative_to(self._stands_for))
        return link


def _is_real_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _special_files(folder: str, names: list[str]) -> list[str]:
    """Sockets and pipes cannot be copied."""
    paths = {name: Path(folder, name) for name in names}
    return [name for name, path in paths.items() if not (path.is_symlink() or path.is_file() or path.is_dir())]


def _create(target: Path, mode: int, chunks: Iterable[bytes]) -> None:
    """Fails if the name is taken, as by one that differs only in letter case. Leaves no half-written file."""
    with open(target, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        try:
            file.writelines(chunks)
            file.flush()
        except BaseException:
            file.close()
            target.unlink()
            raise
    target.chmod(mode)
