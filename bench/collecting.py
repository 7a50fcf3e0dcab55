#!/usr/bin/python3
"""What it costs to read segments, and to follow many short programs: collecting.py [BUILD]"""
import resource
import subprocess
import sys
import time
from pathlib import Path

from measure import NATIVE, Bench, Ratio, bench_of, take_turns

HOSTS = 100
PROGRAMS = 200
ROUNDS = 7


def read_cost_us(bench: Bench, command: list[str]) -> Ratio:
    program = [str(bench.build / "tests/hosts" / command[0]), *command[1:]]
    hosts = [subprocess.Popen(program, env=bench.lockprof(), stdin=subprocess.PIPE,
                              stdout=subprocess.DEVNULL) for _ in range(HOSTS)]
    try:
        time.sleep(2)
        reader = [bench.build / "bench/watch_cost", bench.runtime_dir]
        return Ratio.of([float(subprocess.check_output(reader)) for _ in range(ROUNDS)])
    finally:
        for host in hosts:
            host.kill()
            host.wait()
        bench.call("list", "--set", "keep_ended=0")


def children_cpu_us() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e6


def program_cost_us(bench: Bench, side: str) -> float:
    script = ["sh", "-c", f"for i in $(seq {PROGRAMS}); do /bin/true; done"]
    before = children_cpu_us()
    if side == "lockprof run":
        bench.call("run", "-o", bench.scratch / "run.pb.gz", *script)
    else:
        subprocess.run(script, env=bench.native if side == NATIVE else bench.lockprof(), check=True)
    return (children_cpu_us() - before) / PROGRAMS


def main() -> None:
    with bench_of(Path(sys.argv[1] if len(sys.argv) > 1 else "build")) as bench:
        print("CPU microseconds: median (95% interval)")
        loads = {"idle": "obedient contend 3 listen",
                 "contending": "tunable_load sleep 600 4 10000 5000 2000 500"}
        for name, command in loads.items():
            cost = read_cost_us(bench, command.split())
            print(f"one read of a host that is {name}:", cost.text(0))
        results = take_turns([NATIVE, "LD_PRELOAD", "lockprof run"], ROUNDS,
                             lambda side: program_cost_us(bench, side))
        for side, values in results.items():
            print(f"one short program, {side}:", Ratio.of(values).text(0))


if __name__ == "__main__":
    main()
