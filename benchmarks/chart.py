"""The ratios as an SVG bar chart."""

import math
from collections.abc import Sequence
from html import escape

from benchmarks.contest import Result

_LABEL_WIDTH = 370
_UNIT = 190  # The width of a ratio of 1.
_BAR = 9
_TOP = 44
_COLOURS = ("#1f6fb2", "#8fc1e8", "#2a9d6f", "#97d8bf")
_LOSS = "#d1495b"


def bar_chart(results: Sequence[Result]) -> str:
    """A group for each file, with a bar for each number of threads."""
    groups: dict[str, list[tuple[int, float]]] = {}
    for result in results:
        if result.ratio is not None:
            bars = groups.setdefault(f"{result.workload.title} ({result.precision})", [])
            bars.append((result.settings.threads, result.ratio))
    threads = sorted({count for bars in groups.values() for count, _ in bars})
    pitch = (len(threads) + 1) * _BAR
    widest = math.ceil(2 * max((r for bars in groups.values() for _, r in bars), default=1)) / 2
    width, height = _LABEL_WIDTH + widest * _UNIT + 40, _TOP + pitch * len(groups) + 20
    counts = " and ".join(map(str, threads))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        _text(8, 18, f"The fastest peer's time over ours, on {counts} threads. Losses are red."),
        *_axis(widest, height),
    ]
    for index, (title, bars) in enumerate(groups.items()):
        top = _TOP + index * pitch
        parts.append(_text(_LABEL_WIDTH - 6, top + pitch / 2, title, 'text-anchor="end"'))
        parts += [_bar(top, threads.index(count), ratio) for count, ratio in bars]
    return "\n".join([*parts, "</svg>\n"])


def _axis(widest: float, height: int) -> list[str]:
    parts = []
    for half in range(int(2 * widest) + 1):
        x, colour = _LABEL_WIDTH + half * _UNIT / 2, "black" if half == 2 else "#ddd"
        parts.append(f'<path d="M{x} {_TOP - 6}V{height - 18}" stroke="{colour}"/>')
        parts.append(_text(x, height - 4, f"{half / 2:g}", 'text-anchor="middle"'))
    return parts


def _bar(top: int, place: int, ratio: float) -> str:
    y, length = top + place * _BAR, ratio * _UNIT
    colour = _LOSS if ratio < 1 else _COLOURS[place % len(_COLOURS)]
    return (
        f'<rect x="{_LABEL_WIDTH}" y="{y}" width="{length:.0f}" height="{_BAR - 1}" '
        f'fill="{colour}"/>'
        + _text(_LABEL_WIDTH + length + 3, y + _BAR - 1, f"{ratio:.2f}", 'font-size="9"')
    )


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'
