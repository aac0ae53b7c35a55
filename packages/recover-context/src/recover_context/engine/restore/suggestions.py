"""Finds the path that a user probably meant."""

import difflib
from collections import defaultdict
from collections.abc import Iterable

_NAMED = 3


def _nearest(typed: str, known: Iterable[str]) -> str:
    """The paths that end in the same name or else a similar one, joined by `or`. Empty if there is none."""
    by_name = defaultdict[str, set[str]](set)
    for path in known:
        by_name[path.rpartition("/")[2]].add(path)
    name = typed.rpartition("/")[2]
    names = [name] if name in by_name else difflib.get_close_matches(name, by_name, n=1, cutoff=0.8)
    paths = [path for each in names for path in by_name[each] if path != typed]
    return " or ".join(sorted(paths, key=lambda path: (not path.endswith(f"/{typed}"), len(path), path))[:_NAMED])


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence to append, for an argument that starts at the workspace."""
    return f" Did you mean {found}?" if (found := _nearest(typed, known)) else ""


def similar_path(typed: str, known: Iterable[str]) -> str:
    """The same for an argument that may start at the current folder, so that the user cannot just retype it."""
    return f" From the top of the workspace, a similar path is {found}." if (found := _nearest(typed, known)) else ""
