"""Every contender does the same work on the same tree, taking turns."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from contenders import Contender, Ours
from measuring import Cost, median
from msgspec import Struct
from trees import Tree, fingerprint

FIRST, IDLE, EDITS, RESTORE = "First capture", "Nothing changed", "10 files edited", "Restore 10 files"
REWIND = "Preview and rewind"  # the peers have no preview, so their restore counts
STORE, GROWTH = "Store after the first capture", "Growth"
LARGE = 30_000  # files


class Race(Struct):
    files: int
    size: int
    turns: int
    costs: dict[str, dict[str, Cost]]  # by operation and contender
    sizes: dict[str, dict[str, int]]


def side_by_side(races: Collection[Race]) -> Race:
    """The races on one tree as one. A contender that ran in several has its figures from the first."""
    first, costs, sizes = next(iter(races)), defaultdict(dict), defaultdict(dict)
    for each in races:
        for merged, rows in ((costs, each.costs), (sizes, each.sizes)):
            for what, row in rows.items():
                merged[what] |= row | merged[what]
    return Race(first.files, first.size, max(each.turns for each in races), costs, sizes)


def race(
    tree: Tree, scratch: Path, makers: dict[str, Callable[[Path], Contender]], firsts: int, repeats: int, turns: int
) -> Race:
    with ExitStack() as stack:
        field = {name: make(tree.copy(scratch / str(n) / "tree")) for n, (name, make) in enumerate(makers.items())}
        for contender in field.values():
            stack.callback(contender.close)
        samples: dict[str, dict[str, list[Cost]]] = defaultdict(lambda: {name: [] for name in field})
        for _, name, contender in _in_turn(field, 1 if tree.files >= LARGE else firsts):
            contender.reset()
            fingerprint(contender.root)  # back into the page cache, from which some machines drop what lies idle
            os.sync()  # nobody pays for what the one before left unwritten
            samples[FIRST][name].append(contender.measure(contender.first, memory=True))
        sizes = {STORE: {name: contender.size() for name, contender in field.items()}}
        os.sync()
        # Round 0 warms up and measures memory; its times do not count.
        for number, name, contender in _in_turn(field, repeats + 1):
            for operation, cost in _round(tree, contender, number):
                samples[operation][name].append(cost)
        if turns:
            before = {name: contender.size() for name, contender in field.items()}
            for number, _, contender in _in_turn(field, turns):
                tree.edit(contender.root, f"turn {number}")
                contender.capture()
            sizes[GROWTH] = {name: contender.size() - before[name] for name, contender in field.items()}
        if len({fingerprint(contender.root) for contender in field.values()}) != 1:
            raise SystemExit("The contenders' trees differ at the end.")
    costs = {
        operation: {name: _summary(each, warm_up=operation != FIRST) for name, each in by_name.items()}
        for operation, by_name in samples.items()
    }
    return Race(tree.files, tree.size, turns, costs, sizes)


def _round(tree: Tree, contender: Contender, number: int) -> Iterator[tuple[str, Cost]]:
    measure = partial(contender.measure, memory=number == 0)
    tree.edit(contender.root, f"round {number}")
    yield EDITS, measure(contender.capture)
    snapshot = contender.capture()  # also lets git settle its index after the edits
    yield IDLE, measure(contender.capture)
    before = tree.edit(contender.root, f"round {number}, to be restored")
    yield RESTORE, (cost := measure(partial(contender.restore, snapshot)))
    _check_restored(contender, before)
    if isinstance(contender, Ours):
        contender.begin_turn()
        before = tree.edit(contender.root, f"round {number}, to be rewound")
        contender.end_turn()
        cost = measure(partial(contender.rewind, changes=len(before)))
        _check_restored(contender, before)
    yield REWIND, cost


def _check_restored(contender: Contender, before: dict[str, bytes]) -> None:
    if wrong := [path for path, content in before.items() if (contender.root / path).read_bytes() != content]:
        raise SystemExit(f"{type(contender).__name__} did not restore {wrong[0]}.")
    contender.capture()


def _in_turn(field: dict[str, Contender], rounds: int) -> Iterator[tuple[int, str, Contender]]:
    """Each round starts with the next contender."""
    names = list(field)
    for number in range(rounds):
        start = number % len(names)
        yield from ((number, name, field[name]) for name in names[start:] + names[:start])


def _summary(costs: list[Cost], warm_up: bool) -> Cost:
    typical = median(costs[warm_up:])
    return Cost(typical.wall, typical.cpu, max(cost.peak for cost in costs))
