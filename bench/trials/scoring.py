"""Whether a first screen is right, against a truth that owes nothing to lockprof."""
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GAIN_TOLERANCE = 1.3
ALARMS = {"contention", "stalled", "deadlock"}
OPEN = {"other_wait", "unknown"}


@dataclass
class Truth:
    """With no `threads`, nothing that a lock's owner could mend holds the program up."""
    threads: float = 0  # that wait for the planted problem, on average
    is_counted: bool = False  # by the program or its clients; else it is the number planted
    code: str = ""  # a pattern that some frame of those threads matches, if they have names
    fix: float = 0  # how many times as fast a measured fix made it
    is_short_of_cpu: bool = False  # so threads may well wait behind a holder that has none
    needs_observer: bool = False  # it is in the CPUs' queues or in glibc, where the shim is blind
    wrapper: str = ""  # a pattern that no lock's name may match
    busy_share: float = 1  # of the machine's CPUs, by the kernel


@dataclass
class Score:
    verdict: str  # right, unsure or false
    reason: str
    error: float | None = None  # of the leading wait, where the truth is counted


def report_of(command: Path, profile: Path, *options: str) -> Any:
    return json.loads(subprocess.run([command, "report", profile, "--format=json", *options],
                                     check=True, capture_output=True).stdout)


def leading_class(report: Any) -> Any:
    return next((x for x in report["locks"] + report["other_waits"]
                 if x["name"] == report["finding"]["lock"]), None)


def false_claim(report: Any, truth: Truth) -> str:
    for lock in report["locks"]:
        if truth.wrapper and re.search(truth.wrapper, lock["name"]):
            return f"a lock is named {lock['name']}"
    factor = (leading_class(report) or {}).get("gain") or 0
    if factor > GAIN_TOLERANCE / truth.busy_share:
        return f"a gain of {factor:.1f} with the CPUs {truth.busy_share:.0%} busy"
    if factor and truth.fix and not 1 / GAIN_TOLERANCE <= factor / truth.fix <= GAIN_TOLERANCE:
        return f"a gain of {factor:.1f}, and the fix gave {truth.fix:.1f}"
    return ""


def score_trouble(report: Any, truth: Truth) -> Score:
    kind, lead = report["finding"]["kind"], leading_class(report)
    if kind == "unknown":
        return Score("unsure", kind)
    if not lead or kind not in ALARMS | OPEN:
        return Score("false", kind)
    ended_ns = lead["wait_ns"]["value"]
    threads = ended_ns / report["duration_ns"]
    stacks = [x["stack"] for x in lead["waiters"]]
    if threads < truth.threads / 2 or not any(re.search(truth.code, y) for x in stacks for y in x):
        return Score("false", f"{kind}: {threads:.2f} threads on {lead['name']}")
    return Score("unsure" if kind in OPEN else "right", f"{kind}: {lead['name']}",
                 threads / truth.threads - 1 if truth.is_counted else None)


def score(report: Any, truth: Truth) -> Score:
    if claim := false_claim(report, truth):
        return Score("false", claim)
    if truth.needs_observer and not report["observer"]:
        return Score("unsure", f"{report['finding']['kind']}, and it says that it saw only part")
    if truth.threads:
        return score_trouble(report, truth)
    kind, lock = report["finding"]["kind"], report["finding"]["lock"]
    said = f"{kind}: {lock}" if lock else kind
    if kind in ALARMS:
        return Score("false", said)
    is_open = kind in OPEN or (truth.is_short_of_cpu and kind != "short_of_cpu")
    return Score("unsure" if is_open else "right", said)
