"""Times the HTML report and diff of large profiles in Chromium."""
import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from browser import chromium

FIRE = "x.dispatchEvent(new Event('{}'))"
KEY = "x.dispatchEvent(new KeyboardEvent('keydown', {{key: '{}'}}))"
# A name, the element that is acted on, and what is done to it.
ACTIONS = [
    ("switch metric", ".switch input:not(:checked)", "x.click()"),
    ("zoom", "#flame-canvas", f"{KEY.format('ArrowDown')}; {KEY.format('Enter')}"),
    ("search", "#flame-search", f"x.value = 'step_19'; {FIRE.format('input')}"),
    ("go to match", "#flame-search", KEY.format("Enter")),
    ("innermost first", "#flame-invert", "x.click()"),
    ("choose a lock", "#locks .lock", "x.click()"),
]
# The headline is the largest thing on the first screen.
FIRST_SCREEN = """
    new PerformanceObserver(list => arguments[0](list.getEntries().at(-1).startTime))
        .observe({type: "largest-contentful-paint", buffered: true});
"""
UNTIL_PAINTED = """
    const x = document.querySelector(arguments[0]), done = arguments[1], start = performance.now();
    {};
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
"""


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.0f} ms ({min(values):.0f} to {max(values):.0f})"


def time_opening(driver: Any, page: Path) -> dict[str, float]:
    driver.get("about:blank")
    driver.get(page.as_uri())
    whole_ms = driver.execute_async_script(
        "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))")
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    cpu_s = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
    return {"first screen": driver.execute_async_script(FIRST_SCREEN), "whole page": whole_ms,
            "its CPU time": 1000 * cpu_s}


def time_using(driver: Any, page: Path, repeats: int) -> dict[str, list[float]]:
    times_ms: dict[str, list[float]] = {}
    driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    for _ in range(repeats):
        for name, time_ms in time_opening(driver, page).items():
            times_ms.setdefault(name, []).append(time_ms)
        for name, selector, action in ACTIONS:
            times_ms.setdefault(name, []).append(
                driver.execute_async_script(UNTIL_PAINTED.format(action), selector))
    assert driver.get_log("browser") == []
    return times_ms


def measure(build: Path, scratch: Path, stacks: int, repeats: int) -> None:
    before, after, page = scratch / "before.pb.gz", scratch / "after.pb.gz", scratch / "page.html"
    for path, seed, slowdown in [(before, "1", "1"), (after, "2", "3")]:
        subprocess.run([build / "bench/make_profile", path, str(stacks), seed, slowdown],
                       check=True)
    for command in [["report", str(before)], ["diff", str(before), str(after)]]:
        subprocess.run([build / "bin/lockprof", *command, "--format", "html", "-o", page],
                       check=True)
        print(f"{command[0]}, {stacks} stacks: {page.stat().st_size / 1e6:.1f} MB")
        with chromium() as driver:
            for name, times_ms in time_using(driver, page, repeats).items():
                print(f"  {name:16}{spread(times_ms)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--stacks", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for stacks in arguments.stacks:
            measure(arguments.build, Path(scratch), stacks, arguments.repeats)


if __name__ == "__main__":
    main()
