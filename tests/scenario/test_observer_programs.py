"""Real programs, started without the shim."""
import os
import subprocess

from product import SOURCE, find_program, wait_until
from observed import DENSE, share_of
from servers import LOOPBACK, MariaDB, run_tool

GO_PROGRAM = """package main
import ("os"; "sync"; "time")
func main() {
    var mutex sync.Mutex
    for i := 0; i < 4; i++ {
        go func() { for { mutex.Lock(); time.Sleep(time.Millisecond); mutex.Unlock() } }()
    }
    os.Stdout.WriteString("ready\\n")
    time.Sleep(time.Minute)
}"""


def observe(product, pid):
    return product.report(product.snapshot(pid, "--seconds", 2, *DENSE))


def await_threads(process, count):
    wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) >= count, "its threads")


def await_line(output, start):
    assert any(line.lstrip().startswith(start) for line in output), f"no line {start!r}"


def threads_in(report, part):
    return report["thread_time"][part]["value"] / report["duration_ns"]


def test_mariadb_idle_and_under_sysbench(product):
    server = MariaDB(product.scratch / "mariadb")
    with server.running(product.environment()):
        run_tool("mariadb", *server.client_options(), script="create database sbtest")
        sysbench = ["oltp_write_only", f"--mysql-host={LOOPBACK}", f"--mysql-port={server.port}",
                    "--mysql-user=root", "--table-size=10"]
        run_tool("sysbench", *sysbench, "prepare")
        idle = product.report(product.snapshot(server.pid, "--seconds", 0.5))
        assert threads_in(idle, "lock_wait_ns") + threads_in(idle, "unexplained_ns") < 0.1

        load = product.start(find_program("sysbench"), *sysbench, "--threads=8", "--time=60",
                             "--mysql-ignore-errors=all", "run", stdout=subprocess.PIPE, text=True)
        await_line(load.stdout, "Threads started!")
        report = observe(product, server.pid)
        assert threads_in(report, "lock_wait_ns") + threads_in(report, "other_wait_ns") > 1
        top = product.call("top", server.pid, "--iterations", 1).stdout
        load.kill()
    worst = max(report["locks"] + report["other_waits"], key=lambda lock: lock["wait_ns"]["value"])
    assert share_of(worst["waiters"], "wait_ns", "[truncated]") < 0.05
    assert any("dispatch_command" in frame for frame in worst["waiters"][0]["stack"])
    assert "threads:" in top and "mariadbd" in top


def test_rocksdb_write_queue(product):
    process = product.start(find_program("db_bench"), f"--db={product.scratch}/db", "--threads=8",
                            "--benchmarks=fillrandom", "--sync=1", "--duration=60",
                            "--compression_type=none", stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, text=True)
    await_line(process.stderr, "... finished")
    report = observe(product, process.pid)
    assert threads_in(report, "lock_wait_ns") > 1
    assert report["locks"][0]["name"].startswith("rocksdb::WriteThread::")
    assert any("DBImpl::Write" in frame for frame in report["locks"][0]["waiters"][0]["stack"])


def test_a_rust_mutex_with_and_without_symbols(product):
    program, stripped = product.scratch / "std_locks", product.scratch / "stripped"
    subprocess.run(["/usr/bin/rustc", "--edition=2021", "-O", "-o", program,
                    SOURCE / "tests/hosts/runtimes/std_locks.rs"], check=True)
    subprocess.run(["strip", "-o", stripped, program], check=True)
    for each, name in [(program, "std_locks::TABLE"), (stripped, "stripped+0x")]:
        process = product.start(each, "mutex", 60)
        await_threads(process, 5)
        report = observe(product, process.pid)
        assert threads_in(report, "lock_wait_ns") > 1
        process.kill()
        assert report["locks"][0]["name"].startswith(name)
        assert share_of(report["locks"][0]["holders"], "blame_ns", "[unknown holder]") == 1


def test_a_go_program_gets_its_thread_time_and_a_pointer(product):
    (product.scratch / "main.go").write_text(GO_PROGRAM)
    subprocess.run([find_program("go"), "build", "-o", "program", "main.go"], cwd=product.scratch,
                   check=True)
    process = product.start(product.scratch / "program", stdout=subprocess.PIPE)
    process.stdout.readline()
    path = product.snapshot(process.pid, "--seconds", 0.5)
    report = product.report(path)
    assert threads_in(report, "idle_ns") > 1 and not report["locks"]
    assert sum("Go's own mutex profile" in note for note in report["notes"]) == 1
    assert "No contention" not in product.call("report", path).stdout
