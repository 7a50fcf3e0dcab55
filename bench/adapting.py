"""Profiles a program whose load rises and falls a thousandfold, and plots the sampler."""
import argparse
import math
from dataclasses import dataclass
from pathlib import Path

from measure import bench_of

WIDTH, LEFT, RIGHT, PLOT_HEIGHT, PANEL_HEIGHT = 760, 56, 20, 100, 146


@dataclass
class Panel:
    title: str
    colour: str
    step_s: float
    values: list[float]
    target: float | None = None
    is_logarithmic: bool = False


def round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * step for step in (1, 2, 3, 4, 6, 8, 10) if unit * step >= value)


def text(x: float, y: float, words: str, style: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def rule(y: float, style: str) -> str:
    return f'<path d="M{LEFT} {y:.1f}H{WIDTH - RIGHT}" {style}/>'


def x_at(time_s: float, duration_s: float) -> float:
    return LEFT + (WIDTH - LEFT - RIGHT) * min(time_s / duration_s, 1)


def grid_of(panel: Panel) -> list[float]:
    most = max(*panel.values, 2 * (panel.target or 0), 1e-9)
    if not panel.is_logarithmic:
        return [0, round_up(most) / 2, round_up(most)]
    least = min((value for value in panel.values if value > 0), default=most)
    powers = range(math.ceil(math.log10(least)) - 1, math.ceil(math.log10(most)) + 1)
    return [10.0 ** power for power in powers]


def draw(panel: Panel, bottom: float, duration_s: float) -> list[str]:
    grid = grid_of(panel)

    def y_at(value: float) -> float:
        if not panel.is_logarithmic:
            return bottom - PLOT_HEIGHT * value / grid[-1]
        return bottom - PLOT_HEIGHT * math.log(max(value / grid[0], 1), grid[-1] / grid[0])

    parts = [text(LEFT, bottom - PLOT_HEIGHT - 12, panel.title, 'font-weight="bold"')]
    for value in grid:
        parts += [rule(y_at(value), 'stroke="#ddd"'),
                  text(LEFT - 8, y_at(value) + 4, f"{value:g}", 'text-anchor="end"')]
    if panel.target:
        parts += [rule(y_at(panel.target), 'stroke="#555" stroke-dasharray="5 4"'),
                  text(WIDTH - RIGHT, y_at(panel.target) - 12, "target", 'text-anchor="end"')]
    points = " ".join(f"{x_at((i + 0.5) * panel.step_s, duration_s):.1f},{y_at(value):.1f}"
                      for i, value in enumerate(panel.values))
    return parts + [f'<polyline points="{points}" fill="none" stroke="{panel.colour}" '
                    'stroke-width="2"/>']


def svg_of(panels: list[Panel], duration_s: float) -> str:
    axis_y = len(panels) * PANEL_HEIGHT + 10
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {axis_y + 14}" '
             'font-family="sans-serif" font-size="13" fill="#222">',
             "<title>The sampling rate falls as the load rises</title>",
             '<rect width="100%" height="100%" fill="#fff"/>']
    for i, panel in enumerate(panels):
        parts += draw(panel, (i + 1) * PANEL_HEIGHT - 10, duration_s)
    parts += [text(x_at(second, duration_s), axis_y, f"{second} s", 'text-anchor="middle"')
              for second in range(int(duration_s) + 1)]
    return "\n".join(parts + ["</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--sampler", default="hybrid")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/adapting.svg"))
    arguments = parser.parse_args()

    with bench_of(arguments.build) as bench:
        load, pid = bench.run_to_json("changing_load", bench.lockprof(sampler=arguments.sampler))
        report = bench.report_on(pid)
    [lock] = [lock for lock in report["locks"] if lock["name"] == "busy_lock"]
    timeline = report["profiler"]["timeline"]
    slice_s, bin_s = load["slice_ns"] / 1e9, timeline["bin_ns"] / 1e9
    panels = [
        Panel("Load: thousands of contentions a second", "#555", slice_s,
              [count / slice_s / 1000 for count in load["contentions"]], is_logarithmic=True),
        Panel(f"Rate: percent of them that {arguments.sampler} captures", "#0072b2", bin_s,
              lock["timeline"]["rate_pct"], is_logarithmic=True),
        Panel("Measured overhead with the fast path, percent", "#d55e00", bin_s,
              timeline["overhead_pct"],
              report["profiler"]["target_overhead_pct"]),
    ]
    arguments.output.write_text(svg_of(panels, slice_s * len(load["contentions"])))
    print(f"wrote {arguments.output}")


if __name__ == "__main__":
    main()
