"""How many of 100 planted stalls, of 60 ms to 2 s, are logged once and rightly."""
import json
import subprocess

from measure import Bench, print_table

COUNT = 100


def row(bench: Bench, target_pct: float) -> list[str]:
    host = [str(bench.build / "tests/hosts/truth_stalls"), "mutex", str(COUNT), "60", "2000"]
    with subprocess.Popen(host, env=bench.lockprof(target_overhead=target_pct),
                          stdout=subprocess.PIPE) as planter:
        truths = [json.loads(line) for line in planter.communicate()[0].splitlines()]
    stalls = bench.report_on(planter.pid)["stalls"]
    once, near, named = 0, 0, 0
    for truth in truths:
        middle_ns = truth["start_unix_ns"] + truth["length_ns"] / 2
        found = [x for x in stalls if 0 <= middle_ns - x["start_unix_ns"] <= x["length_ns"]]
        if len(found) == 1:
            once += 1
            near += abs(found[0]["length_ns"] / truth["length_ns"] - 1) <= 0.1
            named += truth["holder"] in found[0]["holder_stack"]
    return [f"{target_pct}%", *map(str, (once, near, named, len(stalls) - once))]


def stalls(bench: Bench, repeats: int) -> None:
    print_table(["target", f"of {COUNT}: listed once", "within 10%", "right holder", "others"],
                [row(bench, target) for target in (1, 0.1) for _ in range(max(1, repeats // 4))])
