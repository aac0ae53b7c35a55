"""One file can have many spellings: Apple's disks ignore both letter case and how accents are encoded."""

import os
import sys
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_GIT_COMPOSES = sys.platform == "darwin"  # `git init` and `git clone` turn on core.precomposeUnicode there


def real_path(path: str | os.PathLike[str]) -> Path:
    """`path` with no links in it, and each name spelt as its folder lists it. The path need not exist."""
    real = os.path.realpath(path)
    if sys.platform == "win32":  # only there does `realpath` correct the spelling itself
        return Path(real)
    spelt = "/"
    for name in real.split("/")[1:]:
        spelt = os.path.join(spelt, _as_listed(spelt, name))
    return Path(spelt)


def portable(path: str | os.PathLike[str]) -> bytes:
    """An absolute path with `/` between names: the form in which workspaces compare paths."""
    return os.fsencode(Path(path).as_posix())


def _as_listed(folder: str, name: str) -> str:
    # Listing a folder is slow. It is needed only if the disk may have found the name under another spelling.
    other = name.swapcase() if name.isascii() else name
    if (other != name or not name.isascii()) and os.path.lexists(os.path.join(folder, other)):
        with suppress(OSError):
            names = os.listdir(folder)
            if name not in names and os.path.lexists(os.path.join(folder, name)):
                return next((each for each in names if _folded(each) == _folded(name)), name)
    return name


def spell_one_twice(names: Collection[bytes]) -> bool:
    return len(names) > 1 and len({_folded(os.fsdecode(name)) for name in names}) < len(names)


def unlisted_spellings(folder: bytes, names: Collection[bytes]) -> set[bytes]:
    """If some of `names` may be spellings of one name, those that `folder` does not list. `lstat` might find them."""
    if spell_one_twice(names):
        with suppress(OSError):
            return set(names).difference(os.listdir(folder))
    return set()


def as_git_spells(path: bytes) -> bytes:
    if _GIT_COMPOSES and not path.isascii():
        return os.fsencode(unicodedata.normalize("NFC", os.fsdecode(path)))
    return path


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
