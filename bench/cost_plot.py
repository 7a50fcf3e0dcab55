"""Draws the cost of uncontended calls as an SVG: one bar for each side, with its interval."""
from collections.abc import Mapping
from html import escape

from measure import Ratio

COLOURS = {"lockprof": "#2b6cb0", "off": "#9dbfe3", "async-profiler": "#c05621"}
LEFT, WIDTH, TOP, BAR, GAP = 190, 480, 56, 14, 14
LEAST, MOST = 0.8, 1.4


def x_of(ratio: float) -> float:
    return LEFT + WIDTH * (min(max(ratio, LEAST), MOST) - LEAST) / (MOST - LEAST)


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">'
            f'{escape(words)}</text>')


def bar(y: float, ratio: Ratio, colour: str) -> str:
    """From native's line. One that runs off the scale is cut, and its figure still stands."""
    start, end = sorted([x_of(1), x_of(ratio.value)])
    return (f'<rect x="{start:.1f}" y="{y}" width="{max(end - start, 1):.1f}" height="{BAR - 3}" '
            f'fill="{colour}"/><path d="M{x_of(ratio.low):.1f} {y + 5.5}H{x_of(ratio.high):.1f}" '
            f'stroke="#222"/>' + text(x_of(max(ratio.high, 1)) + 6, y + 10, f"{ratio.value:.2f}"))


def draw(ratios: Mapping[str, Mapping[str, Ratio]]) -> str:
    sides = [side for side in COLOURS if side in next(iter(ratios.values()))]
    group = len(sides) * BAR + GAP
    bottom = TOP + len(ratios) * group
    parts = [text(10, 20, "CPU time of an uncontended lock and unlock, times native")]
    parts += [text(LEFT + 110 * i, 42, f"■ {side}", colour=COLOURS[side])
              for i, side in enumerate(sides)]
    for tenth in range(round(10 * LEAST), round(10 * MOST) + 1):
        x, colour = x_of(tenth / 10), "#222" if tenth == 10 else "#ddd"
        parts += [f'<path d="M{x:.0f} {TOP - 4}V{bottom - 8}" stroke="{colour}"/>',
                  text(x, bottom + 8, f"{tenth / 10:.1f}", "middle")]
    for row, (work, by_side) in enumerate(ratios.items()):
        top = TOP + row * group
        parts.append(text(LEFT - 10, top + group / 2 - 3, work, "end"))
        parts += [bar(top + i * BAR, by_side[side], COLOURS[side]) for i, side in enumerate(sides)]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 50}" '
            f'height="{bottom + 20}" font-family="sans-serif" font-size="12">\n'
            '<rect width="100%" height="100%" fill="#fff"/>\n' + "\n".join(parts) + "\n</svg>\n")
