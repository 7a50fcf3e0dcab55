"""`lockprof compare` on real commands."""
import json
import os
import pty
import signal
import subprocess
import time

import pytest

from product import TIMEOUT_S, lock_named, wait_until

ROUNDS = r"^(\d+)$"


def load(product, hold_us, seconds=0.3):
    """Its holders sleep, and for long, so the lock is saturated on any machine."""
    return f"{product.host('tunable_load')} sleep {seconds} 3 100 {hold_us}"


def compare(product, *arguments, status=0):
    return json.loads(product.call("compare", *arguments, "--format=json", status=status).stdout)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_longer_hold_is_worse_per_request_and_fails_the_gate(product):
    fast, slow = (f"echo {side} >>order; {load(product, hold_us, 0.5)} | tee -a {side}"
                  for side, hold_us in (("before", 10000), ("after", 30000)))
    result = compare(product, fast, slow, "--work-pattern", ROUNDS, "--fail-above=20",
                     "--keep=kept", "--max-seconds=100", status=1)
    assert (result["verdict"], result["ending"], result["total"]["per"]) == (
        "worse", "clear", "work")
    assert "update_record" in result["headline"] and result["after"]["title"] == slow
    for side in ("before", "after"):
        work = sum(map(int, (product.scratch / side).read_text().split()))
        assert result["throughput"][f"{side}_per_second"] == pytest.approx(
            work / result[side]["duration_ns"] * 1e9)

    rounds = result["before"]["runs"]
    order = (product.scratch / "order").read_text().split()
    assert len(order) == 2 * rounds and all(a != b for a, b in zip(order[::2], order[1::2]))
    kept = [f"--{path.name.split('-')[0]}={path}" for path in (product.scratch / "kept").iterdir()]
    again = json.loads(product.call("diff", *kept, "--format=json").stdout)
    assert (again["before"], again["verdict"]) == (
        {**result["before"], "title": again["before"]["title"]}, "worse")
    assert "earlier comparison" in product.call("compare", fast, slow, "--keep=kept",
                                                status=2).stderr


def test_no_change_comes_with_its_bound_when_the_time_is_spent(product):
    (product.scratch / "tmp").mkdir()
    same = load(product, 10000)
    start = time.monotonic()
    done = product.call("compare", same, same, "--max-seconds=8", "--min-change=0.001",
                        "--noise=30", "--format=json",
                        env={**product.environment(), "TMPDIR": str(product.scratch / "tmp")})
    result = json.loads(done.stdout)
    assert (result["verdict"], result["ending"], done.stderr) == ("inconclusive", "time", "")
    assert result["before"]["duration_ns"] + result["after"]["duration_ns"] < 8e9
    assert time.monotonic() - start > 4
    assert result["bound_pct"] >= lock_named(result, "locks[0]")["judged"]["high_pct"] - 1e-6 > 0
    assert "group sequential" in " ".join(result["notes"])
    assert not list((product.scratch / "tmp").iterdir())


@pytest.mark.parametrize("ending, message", [
    ("exit 1", "failed with exit status 1"),
    ("kill -SEGV $$", "died of signal 11"),
    ("no-such-program", "failed with exit status 127"),
])
def test_a_failing_command_ends_it_with_its_last_lines(product, ending, message):
    failing = rf"seq 200000; printf 'last\033[31m'; ulimit -c 0; {ending}"
    done = product.call("compare", load(product, 1000, 0.05), failing, status=2)
    assert "the command after" in done.stderr and message in done.stderr
    assert "| 200000\n" in done.stderr and "| 199980\n" not in done.stderr
    assert r"| last\x1b[31m" in done.stderr and not done.stdout


def test_a_command_that_hangs_is_ended_and_does_not_pass(product):
    hanging = "trap '' TERM; sleep 100 & echo $! >pid; wait"
    done = product.call("compare", hanging, hanging, "--max-seconds=2", status=2)
    assert "had not ended" in done.stderr
    pid = int((product.scratch / "pid").read_text())
    wait_until(lambda: not is_running(pid), "the command's child to end")


@pytest.mark.parametrize("gate, status", [([], 0), (["--fail-above=100000"], 130)])
def test_an_interruption_gives_the_verdict_so_far(product, gate, status):
    """The second round never ends by itself."""
    def once(name, hold_us):
        return (f"if [ -e {name} ]; then echo $$ >pid; exec sleep 100; fi; touch {name}; "
                + load(product, hold_us, 1))

    terminal, slave = pty.openpty()
    process = product.start(product.command, "compare", once("a", 2000), once("b", 100000), *gate,
                            stdout=subprocess.PIPE, stderr=slave, text=True,
                            env={**product.environment(), "TERM": "xterm"})
    pid_file = product.scratch / "pid"
    pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the second round"))
    process.send_signal(signal.SIGINT)
    text = process.communicate(timeout=TIMEOUT_S)[0]
    assert process.returncode == status and not is_running(pid)
    assert "(1 run, " in text and "the verdict so far" in " ".join(text.split())
    assert b"Round 1, running" in os.read(terminal, 65536)
    os.close(terminal)
    os.close(slave)


@pytest.mark.parametrize("arguments, message", [
    (["true"], "two commands"),
    (["true", ""], "two commands"),
    (["true", "true", "--max-seconds=0"], "--max-seconds"),
    (["true", "true", "--work-pattern=("], "--work-pattern"),
    (["true", "true", "--work-pattern=x"], "no line that matches"),
    (["echo x", "echo x", "--work-pattern=x"], "no positive number"),
    (["true", "true", "--work-pattern=x", "--work=1:1"], "either"),
    (["true", "true", "--set=sampler=none"], "sampler"),
    (["true", "true", "--keep=/dev/null/x"], "--keep"),
    (["true", "true", "-o", "no/such/file"], "no/such/file"),
    (["true", "true"], "empty"),
])
def test_bad_input_is_named(product, arguments, message):
    done = product.call("compare", *arguments, status=2)
    assert message in done.stderr.splitlines()[-1] and not done.stdout
