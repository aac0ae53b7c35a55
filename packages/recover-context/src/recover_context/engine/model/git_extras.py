"""What a repository keeps beside its branches, stash and index. Each *extra* has a name and a value, which are bytes.

    config:<key>    the key's values, each followed by NUL. Keys and values can hold credentials: never show them.
    hook:<path>     a file of `hooks/`, as its octal mode, NUL and its content
    open:<name>     a file or a ref by which git remembers an open merge, rebase or the like
    remote:<ref>    a remote-tracking ref: a commit, or the ref that it stands for

An empty value means that there is none.
"""

import hashlib
import re
from collections.abc import Mapping

from recover_context.engine.model.files import within

CONFIG, HOOK, OPEN, REMOTE = KINDS = b"config:", b"hook:", b"open:", b"remote:"
SETTINGS = (b".git/config", b".git/hooks")
UNSAVED = b"\0unsaved"
"""A value that starts with this stands for one that we do not have."""
_OBJECT_ID = re.compile(rb"(?!0+$)(?:[0-9a-f]{40}|[0-9a-f]{64})")

Extras = dict[bytes, bytes]
ExtraChanges = dict[bytes, tuple[bytes, bytes]]


def fingerprints(extras: Mapping[bytes, bytes]) -> dict[bytes, bytes]:
    """One digest for each kind. Only these are stored of a state, so a secret that is not harmed stays off our disk."""
    by_kind = {kind: sorted(each for each in extras.items() if each[0].startswith(kind)) for kind in KINDS}
    return {kind: hashlib.sha256(repr(found).encode()).digest() for kind, found in by_kind.items()}


def changed_extras(old: Mapping[bytes, bytes], remembered: Extras, new: Extras) -> ExtraChanges:
    """What changed since the state with the fingerprints `old`. `remembered` is what this process saw last."""
    known, empty, present = fingerprints(remembered), fingerprints({}), fingerprints(new)
    found: ExtraChanges = {}
    for kind in (kind for kind in old if old[kind] != present[kind]):
        if old[kind] in (known[kind], empty[kind]):
            before = remembered if old[kind] == known[kind] else {}
            names = (name for name in before | new if name.startswith(kind))
            found |= {name: (before.get(name, b""), new.get(name, b"")) for name in names}
        elif kind != REMOTE:
            found[kind] = (UNSAVED + old[kind], UNSAVED + present[kind])
    found = {name: (before, after) for name, (before, after) in found.items() if before != after}
    # Remote-tracking refs follow the server, not the agent. They count only when they come or go with their remote.
    urls = (name for name, pair in found.items() if name.startswith(CONFIG + b"remote.") and not all(pair))
    remotes = tuple(REMOTE + b"refs/remotes/%s/" % subsection(name) for name in urls if name.endswith(b".url"))
    return {name: pair for name, pair in found.items() if not name.startswith(REMOTE) or name.startswith(remotes)}


def is_setting(path: bytes) -> bool:
    """Whether this path of a workspace goes back with git's state, and not as a file."""
    return any(within(path, each) for each in SETTINGS)


def of_kind(changes: ExtraChanges, *kinds: bytes) -> ExtraChanges:
    return {name: pair for name, pair in changes.items() if name.startswith(kinds)}


def is_saved(pair: tuple[bytes, bytes]) -> bool:
    return not any(value.startswith(UNSAVED) for value in pair)


def without_secrets(changes: ExtraChanges) -> ExtraChanges:
    """`changes` without the config's keys and values, and without the content of hooks."""
    kinds = {kind for kind in (CONFIG, HOOK) for name in changes if name.startswith(kind)}
    return of_kind(changes, OPEN) | dict.fromkeys(kinds, (UNSAVED, UNSAVED + b"since"))


def subsection(name: bytes) -> bytes:
    """The `origin` of `config:remote.origin.url`."""
    return name.partition(b".")[2].rpartition(b".")[0]


def title(name: bytes) -> bytes:
    """What may be shown of a config key or a hook. A subsection is often a URL, and so can hold a password."""
    if name.startswith(HOOK):
        return name.removeprefix(HOOK) or b"hooks/*"
    section, inner = name.removeprefix(CONFIG).partition(b".")[0], subsection(name)
    if not inner:
        return name.removeprefix(CONFIG) or b"*"
    return section + b"." + inner if section in (b"remote", b"branch") and b":" not in inner else section


def autostash(changes: ExtraChanges) -> tuple[bytes, bytes]:
    """The commit in which an open command keeps uncommitted work, before and after `changes`."""
    pairs = [pair for name, pair in changes.items() if name.startswith(OPEN) and name.lower().endswith(b"autostash")]
    before, after = (b"".join(_object_ids(b"".join(pair[side] for pair in pairs))) for side in (0, 1))
    return before, after


def needed_commits(changes: ExtraChanges) -> set[bytes]:
    goals = (after for name, (_, after) in changes.items() if name.startswith((OPEN, REMOTE)))
    return {commit for goal in goals for commit in _object_ids(goal)}


def _object_ids(value: bytes) -> list[bytes]:
    """If `value` is a ref, or a file that holds nothing else."""
    words = value.rpartition(b"\0")[2].split()
    return words if all(_OBJECT_ID.fullmatch(word) for word in words) else []
