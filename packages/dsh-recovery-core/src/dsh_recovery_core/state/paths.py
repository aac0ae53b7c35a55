"""dsh's home and our owner-only folders inside it."""

import os
from pathlib import Path


def dsh_home() -> Path:
    """`$DSH_HOME`, else `~/.dsh`."""
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def core_dir(home: Path) -> Path:
    return home / "dsh-recovery"


def private_dir(path: Path) -> Path:
    """Create `path` and any missing parents for their owner alone, and return it."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path
