"""The race as an SVG: a panel for each tree, with wall times on a logarithmic axis."""

import math
from collections.abc import Iterator
from html import escape

from contenders import BEST_GIT, GIT, JJ, OURS, UNWATCHED
from race import FIRST, Race
from report import number

_COLOURS = {OURS: "#1f5fd1", UNWATCHED: "#8fb4f2", GIT: "#d9772b", BEST_GIT: "#e8b67f", JJ: "#8a8f98"}
_LABELS, _PANEL, _DECADE, _BAR, _GAP, _TOP = 120, 370, 50, 14, 14, 64
_SHORTEST = 1e-4  # seconds, where the axis starts
_TICKS = {1e-3: "1 ms", 1e-2: "10 ms", 1e-1: "0.1 s", 1: "1 s", 10: "10 s"}


def svg(races: dict[str, Race]) -> str:
    operations = next(iter(races.values())).costs
    names = [name for name in _COLOURS if any(name in race.costs[FIRST] for race in races.values())]
    group = len(names) * _BAR + _GAP
    width, bottom = _LABELS + _PANEL * len(races), _TOP + group * len(operations)
    parts = [f'<rect width="{width}" height="{bottom + 24}" fill="#fff"/>']
    for place, name in enumerate(names):
        left = 10 + place * min(130, width // len(names))
        parts += [_bar(left, 10, _BAR, name), _text(left + _BAR + 4, 21, name)]
    parts += [_text(10, _TOP + row * group + group / 2, operation) for row, operation in enumerate(operations)]
    for column, (tree, race) in enumerate(races.items()):
        parts += _panel(tree, race, _LABELS + column * _PANEL, group, bottom)
    size = f'viewBox="0 0 {width} {bottom + 24}" width="{width}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">'
    return "\n".join([head, *parts, "</svg>\n"])


def _panel(tree: str, race: Race, left: int, group: int, bottom: int) -> Iterator[str]:
    yield _text(left, _TOP - 14, f"{tree}, {race.files:,} files", 'font-weight="bold"')
    for seconds, label in _TICKS.items():
        x = left + _length(seconds)
        yield f'<path d="M{x:.0f} {_TOP - 6}V{bottom}" stroke="#e6e6e6"/>'
        yield _text(x, bottom + 14, label, 'text-anchor="middle"')
    for row, costs in enumerate(race.costs.values()):
        for place, (name, cost) in enumerate(costs.items()):
            top, length = _TOP + row * group + place * _BAR, _length(cost.wall)
            label = f"{number(cost.wall)} s" if cost.wall >= 1 else f"{number(cost.wall * 1000)} ms"
            yield _bar(left, top, length, name) + _text(left + length + 4, top + 11, label)


def _length(seconds: float) -> float:
    return max(1, _DECADE * math.log10(seconds / _SHORTEST))


def _bar(left: float, top: float, length: float, name: str) -> str:
    return f'<rect x="{left:.0f}" y="{top:.0f}" width="{length:.0f}" height="{_BAR - 2}" fill="{_COLOURS[name]}"/>'


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'
