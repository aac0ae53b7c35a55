"""Finds the path that a user probably meant."""

import difflib
from collections import defaultdict
from collections.abc import Iterable

from dsh_recovery_core import Text
from recover_context.errors import words

_NAMED = 3


def _nearest(typed: str, known: Iterable[str]) -> Text | str:
    """The paths that end in the same name or else a similar one, joined by `or`. Empty if there is none."""
    by_name = defaultdict[str, set[str]](set)
    for path in known:
        by_name[path.rpartition("/")[2]].add(path)
    name = typed.rpartition("/")[2]
    names = [name] if name in by_name else difflib.get_close_matches(name, by_name, n=1, cutoff=0.8)
    paths = [path for each in names for path in by_name[each] if path != typed]
    found: Text | str = ""
    for path in sorted(paths, key=lambda path: (not path.endswith(f"/{typed}"), len(path), path))[:_NAMED]:
        found = words("either", one=found, other=path) if found else path
    return found


def did_you_mean(typed: str, known: Iterable[str]) -> Text | str:
    """A sentence to append, for an argument that starts at the workspace."""
    return words("hint.meant", paths=found) if (found := _nearest(typed, known)) else ""


def similar_path(typed: str, known: Iterable[str]) -> Text | str:
    """The same for an argument that may start at the current folder, so that the user cannot just retype it."""
    return words("hint.similar", paths=found) if (found := _nearest(typed, known)) else ""
