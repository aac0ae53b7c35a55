"""The results as Markdown, beside their targets."""

from collections.abc import Iterator

from contenders import BEST_GIT, OURS, UNWATCHED
from measuring import MIB, Figure
from msgspec import Struct
from race import EDITS, FIRST, GROWTH, IDLE, LARGE, RESTORE, REWIND, Race, side_by_side

_SPEED_UPS = {(REWIND, OURS, BEST_GIT): (2, 5)}  # the second applies to a large tree


class Results(Struct):
    versions: dict[str, str] = {}
    races: dict[str, dict[str, Race]] = {}  # by tree and peer
    figures: dict[str, list[Figure]] = {}  # by part

    def by_tree(self) -> dict[str, Race]:
        return {tree: side_by_side(races.values()) for tree, races in self.races.items()}


def markdown(results: Results) -> str:
    sections = ["\n".join(f"{name}: {version}" for name, version in results.versions.items())]
    for name, race in results.by_tree().items():
        sections += [f"### {name}: {race.files:,} files, {race.size / MIB:,.0f} MiB", _race_table(race)]
        sections.append(_figure_table([each for item in results.races[name].items() for each in _ratios(*item)]))
    if figures := [figure for part in results.figures.values() for figure in part]:
        sections += ["### Other figures", _figure_table(figures)]
    return "\n\n".join(sections)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 or value == 0 else f"{value:.1f}" if value >= 2 else f"{value:.2f}"


def _ratios(peer: str, race: Race) -> Iterator[Figure]:
    for operation, costs in race.costs.items():
        for ours in (name for name in (OURS, UNWATCHED) if name in costs):
            what = f"{operation}{'' if ours == OURS else f', {ours}'}, against {peer}"
            target = _SPEED_UPS.get((operation, ours, peer), (None, None))[race.files >= LARGE]
            yield Figure(what, costs[peer].wall / costs[ours].wall, "× as fast", at_least=target)


def _race_table(race: Race) -> str:
    rows, names = [], list(race.costs[FIRST])
    for operation, costs in race.costs.items():
        scale, unit = (1, "s") if operation == FIRST else (1000, "ms")
        cells = [f"{number(cost.wall * scale)} / {number(cost.cpu * scale)}" for cost in costs.values()]
        rows.append([f"{operation}, {unit}", *cells])
    for what, sizes in race.sizes.items():
        label = f"{what} over {race.turns} turns" if what == GROWTH else what
        rows.append([f"{label}, MiB", *(number(sizes[name] / MIB) if name in sizes else "" for name in names)])
    later = [max(race.costs[operation][name].peak for operation in (IDLE, EDITS, RESTORE)) for name in names]
    rows.append(["Peak memory, first capture, MiB", *(number(cost.peak / MIB) for cost in race.costs[FIRST].values())])
    rows.append(["Peak memory afterwards, MiB", *(number(peak / MIB) for peak in later)])
    return _table(["Wall / CPU time", *names], rows)


def _figure_table(figures: list[Figure]) -> str:
    rows = [[each.what, f"{number(each.value)} {each.unit}".replace(" ×", "×"), _verdict(each)] for each in figures]
    return _table(["", "Measured", "Target"], rows)


def _verdict(figure: Figure) -> str:
    if figure.at_most is not None:
        return f"at most {figure.at_most:g}" + ("" if figure.value <= figure.at_most else ": **missed**")
    if figure.at_least is not None:
        return f"at least {figure.at_least:g}" + ("" if figure.value >= figure.at_least else ": **missed**")
    return ""


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])
