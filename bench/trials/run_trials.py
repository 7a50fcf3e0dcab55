"""Runs real programs idle and in trouble, and scores lockprof's first screen on each."""
import argparse
import dataclasses
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import batch_jobs
import daemons
import databases
import python_servers
from scoring import Truth, report_of, score
from subject import Subject

BUILD = Path("build").resolve()
COMMAND = BUILD / "bin/lockprof"
SECONDS = 3
SUBJECTS: dict[str, type[Subject]] = {
    x.__name__.lower(): x for module in (databases, daemons, batch_jobs, python_servers)
    for x in module.SUBJECTS}

# For a program with and without the shim: each way to watch it, and its settings.
VIEWS: dict[bool, dict[str, list[str]]] = {
    True: {"shim": [], "shim-alone": ["--set=observe=off"]}, False: {"outside": []}}
JUDGES: dict[str, list[str]] = {"as shipped": [], "by behaviour": ["--by-behaviour"]}


def cpu_ticks() -> tuple[int, int]:
    """The machine's idle time, and all of its time."""
    ticks = [int(x) for x in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[3] + ticks[4], sum(ticks)


def hide_directory(profile: Path, directory: str) -> None:
    """A cause names its file. A name of the same length leaves the profile well formed."""
    stand_in = "/srv/trial/files".ljust(len(directory), "_")[:len(directory)]
    content = gzip.decompress(profile.read_bytes()).replace(directory.encode(), stand_in.encode())
    profile.write_bytes(gzip.compress(content))


def watch(pid: int, views: dict[Path, list[str]], environment: dict[str, str]) -> float:
    """Takes each view of a process and its descendants. Returns how busy the CPUs were."""
    snapshots = [subprocess.Popen([COMMAND, "snapshot", str(pid), f"--seconds={SECONDS}", "-o",
                                   path, *options], env=environment, stderr=subprocess.DEVNULL)
                 for path, options in views.items()]
    idle, whole = cpu_ticks()
    time.sleep(SECONDS)
    idle_after, whole_after = cpu_ticks()
    for snapshot in snapshots:
        snapshot.wait()
    return max(1 - (idle_after - idle) / (whole_after - whole), 0.01)


def try_subject(name: str, has_shim: bool, results: Path, truths: dict[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as scratch, \
            tempfile.TemporaryDirectory(dir="/dev/shm") as segments:
        os.chmod(scratch, 0o755)
        os.chmod(segments, 0o1777)
        environment = {**os.environ, "LOCKPROF_RUNTIME_DIR": segments}
        shim = shutil.copy(next(BUILD.glob("lib*/**/liblockprof-shim.so")), scratch)
        subject = SUBJECTS[name](Path(scratch))
        with subject.running({**environment, **({"LD_PRELOAD": shim} if has_shim else {})}):
            for trial in subject.trials:
                views = {results / f"{name}.{trial}.{view}.pb.gz": options
                         for view, options in VIEWS[has_shim].items()}
                shares: list[float] = []
                truth = getattr(subject, trial)(
                    lambda: shares.append(watch(subject.process.pid, views, environment)))
                for path in views:
                    hide_directory(path, scratch)
                truth.busy_share = round(shares[0], 2)
                truths.update({x.name.removesuffix(".pb.gz"): dataclasses.asdict(truth)
                               for x in views})


def save_truths(path: Path, truths: dict[str, Any]) -> None:
    lines = [f"{json.dumps(name)}: {json.dumps(truth)}" for name, truth in sorted(truths.items())]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def print_scorecard(results: Path, truths: dict[str, Any]) -> bool:
    """Returns whether none is false."""
    counts: Counter[tuple[str, str, str]] = Counter()
    for title, fields in sorted(truths.items()):
        path, truth = results / f"{title}.pb.gz", Truth(**fields)
        name, trial, view = title.split(".")
        scores = {judge: score(report_of(COMMAND, path, *options), truth)
                  for judge, options in JUDGES.items()}
        counts.update((view, judge, x.verdict) for judge, x in scores.items())
        shipped = scores["as shipped"]
        error = "" if shipped.error is None else f" ({shipped.error:+.0%})"
        verdicts = "".join(f"{x.verdict:8}" for x in scores.values())
        print(f"{name + ' ' + trial:24}{view:12}{verdicts}{shipped.reason}{error}")
    print("\n| seen by | judged | right | unsure | false |\n|---|---|---|---|---|")
    for view, judge in sorted({x[:2] for x in counts}):
        figures = " | ".join(str(counts[view, judge, x]) for x in ("right", "unsure", "false"))
        print(f"| {view} | {judge} | {figures} |")
    return not any(verdict == "false" for _, _, verdict in counts)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev trials", description=__doc__)
    parser.add_argument("programs", nargs="*", help=f"some of: {', '.join(SUBJECTS)}")
    parser.add_argument("--results", type=Path, default=BUILD / "trials",
                        help="where profiles and truths go (build/trials)")
    parser.add_argument("--rescore", action="store_true", help="score those again; run nothing")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(SUBJECTS):
        parser.error(f"there is no trial of {', '.join(unknown)}")
    names = options.programs or list(SUBJECTS)
    options.results.mkdir(exist_ok=True)
    index = options.results / "truths.json"
    truths = json.loads(index.read_text()) if index.exists() else {}
    for name in [] if options.rescore else names:
        print(f"trying {name}", file=sys.stderr)
        for has_shim in VIEWS:
            try_subject(name, has_shim, options.results.resolve(), truths)
        save_truths(index, truths)
    chosen = {title: truth for title, truth in truths.items() if title.split(".")[0] in names}
    return 0 if print_scorecard(options.results, chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
