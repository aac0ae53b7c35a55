"""Shortens the lists of a preview or an outcome, so that the answer always fits through the bridge to dsh."""

from typing import TypeVar

import msgspec
from msgspec.structs import replace

from recover_context.dsh.requests import LISTS, Outcome, Preview
from recover_context.engine import Item, Question

_MAX_BYTES = 30 << 20  # the bridge carries 32 MiB

Answer = TypeVar("Answer", Preview, Outcome)


def bounded(answer: Answer, limit: int | None = None) -> Answer:
    """`answer` with at most `limit` items in each list, or fewer if they do not fit. `omitted` counts the rest."""
    lists: dict[str, list[Item]] = {name: getattr(answer, name, []) for name in LISTS}
    longest = max(map(len, lists.values()))
    limit = longest if limit is None else min(limit, longest)
    while True:
        long = {name: items for name, items in lists.items() if len(items) > limit}
        omitted = answer.omitted | {LISTS[name]: len(items) - limit for name, items in long.items()}
        short = replace(answer, omitted=omitted, **{name: _shallowest(items, limit) for name, items in long.items()})
        if isinstance(short, Preview) and "conflicts" in long:
            short = replace(short, questions=_about(short.questions, {item.path for item in short.conflicts}))
        if limit == 0 or len(msgspec.json.encode(short, enc_hook=str)) <= _MAX_BYTES:
            return short
        limit //= 2


def _about(questions: list[Question], listed: set[str]) -> list[Question]:
    def among(paths: list[str]) -> list[str]:
        return [path for path in paths if path in listed]

    return [replace(each, paths=among(each.paths), only_copies=among(each.only_copies)) for each in questions]


def _shallowest(items: list[Item], count: int) -> list[Item]:
    """A very long list is mostly generated files, and those lie deeper than the ones that a person looks for."""
    kept = set(sorted(range(len(items)), key=lambda index: items[index].path.count("/"))[:count])
    return [item for index, item in enumerate(items) if index in kept]
