"""Debian's memcached, Redis and MariaDB on loopback, each under its own load tool.

    with Redis(directory).running(environment) as server:
        operations_per_s = server.load(100_000)
"""
import getpass
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from programs import find_program, free_port, wait_until

LOOPBACK = "127.0.0.1"
TIMEOUT_S = 300


def run_tool(name: str, *arguments: object, script: str = "") -> str:
    done = subprocess.run([find_program(name), *map(str, arguments)], input=script, text=True,
                          capture_output=True, timeout=TIMEOUT_S)
    if done.returncode != 0:
        raise RuntimeError(f"{name} exited with {done.returncode}: {done.stderr}{done.stdout}")
    return done.stdout


class Server(ABC):
    """One server, with its files in `directory`. It may be run several times in turn."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.log = directory / "server.log"
        self.port = 0
        self.pid = 0

    @abstractmethod
    def command(self) -> Sequence[object]:
        """What runs the server in the foreground."""

    @abstractmethod
    def send_load(self, operations: int) -> None:
        """Runs the load tool to its end."""

    @abstractmethod
    def answers(self) -> str:
        """The replies to some fixed requests, which any sound run of the server repeats."""

    def load(self, operations: int) -> float:
        """Returns operations per second, the load tool's own start included."""
        start_s = time.monotonic()
        self.send_load(operations)
        return operations / (time.monotonic() - start_s)

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port)) == 0

    @contextmanager
    def running(self, environment: Mapping[str, str]) -> Iterator["Server"]:
        """Starts the server, and afterwards requires that SIGTERM ends it cleanly."""
        self.port = free_port()
        with self.log.open("w") as log:
            process = subprocess.Popen(list(map(str, self.command())), env=environment,
                                       cwd=self.directory, stdout=log, stderr=log)
        self.pid = process.pid
        try:
            wait_until(lambda: process.poll() is not None or self.is_listening(), "the server")
            if process.poll() is not None:
                raise RuntimeError(f"the server did not start: {self.log.read_text()}")
            yield self
            process.terminate()
            if process.wait(TIMEOUT_S) != 0:
                raise RuntimeError(f"it exited with {process.returncode}: {self.log.read_text()}")
        finally:
            process.kill()
            process.wait()


class Memcached(Server):
    def command(self) -> Sequence[object]:
        return [find_program("memcached"), "-l", LOOPBACK, "-p", self.port, "-U", 0, "-t", 4,
                "-u", getpass.getuser()]

    def send_load(self, operations: int) -> None:
        run_tool("memcaslap", "-s", f"{LOOPBACK}:{self.port}", "--binary", "--threads=2",
                 "--concurrency=16", f"--execute_number={operations}")

    def answers(self) -> str:
        requests = [f"set key{i} 0 0 3\r\n{i + 100}\r\nincr key{i} {i}\r\nget key{i} absent\r\n"
                    for i in range(200)]
        with socket.create_connection((LOOPBACK, self.port), TIMEOUT_S) as connection:
            connection.sendall("".join([*requests, "quit\r\n"]).encode())
            return connection.makefile().read()


class Redis(Server):
    def command(self) -> Sequence[object]:
        # Debian ships one binary in redis-tools, which is the server when called by this name.
        link = self.directory / "redis-server"
        link.unlink(missing_ok=True)
        link.symlink_to(find_program("redis-check-rdb"))
        return [link, "--bind", LOOPBACK, "--port", self.port, "--save", "", "--dir", ".",
                "--lazyfree-lazy-user-flush", "yes"]

    def ask(self, script: str) -> str:
        return run_tool("redis-cli", "-h", LOOPBACK, "-p", self.port, script=script)

    def send_load(self, operations: int) -> None:
        run_tool("redis-benchmark", "-h", LOOPBACK, "-p", self.port, "-q", "-t", "set,get",
                 "-r", 100_000, "-P", 8, "-n", operations // 2)

    def answers(self) -> str:
        """Flushing runs on a background thread, and saving in a forked child."""
        requests = [f"incrby total {i}\nrpush list {i}\n" for i in range(200)]
        replies = self.ask("".join(["flushall\n", *requests, "lrange list 0 -1\nbgsave\n"]))
        wait_until(lambda: "rdb_bgsave_in_progress:0" in self.ask("info\n"), "the save")
        return replies + "".join(line for line in self.ask("info\n").splitlines()
                                 if line.startswith("rdb_last_bgsave_status"))


class MariaDB(Server):
    CLIENTS = 8

    def command(self) -> Sequence[object]:
        data = self.directory / "data"
        shared = ["--no-defaults", f"--datadir={data}", "--innodb-log-file-size=16M",
                  "--skip-name-resolve", f"--tmpdir={self.directory}"]
        if not data.exists():
            run_tool("mariadb-install-db", *shared, "--auth-root-authentication-method=normal",
                     "--skip-test-db")
        return [find_program("mariadbd"), *shared, f"--user={getpass.getuser()}",
                f"--bind-address={LOOPBACK}", f"--port={self.port}", "--socket=./socket",
                "--innodb-flush-log-at-trx-commit=0"]

    def client_options(self) -> list[str]:
        return ["--no-defaults", f"--host={LOOPBACK}", f"--port={self.port}", "--user=root"]

    def send_load(self, operations: int) -> None:
        run_tool("mariadb-slap", *self.client_options(), f"--concurrency={self.CLIENTS}",
                 "--auto-generate-sql", "--auto-generate-sql-add-autoincrement",
                 "--auto-generate-sql-load-type=update", "--engine=innodb",
                 f"--auto-generate-sql-execute-number={operations // self.CLIENTS}")

    def answers(self) -> str:
        return run_tool("mariadb", *self.client_options(), script="""
            create or replace database answers; use answers;
            create table squares (n int primary key, square bigint, key (square));
            insert into squares select seq, seq * seq from seq_1_to_2000;
            begin; delete from squares where n % 3 = 0; rollback;
            select n % 50, count(*), sum(square) from squares group by 1;
            checksum table squares;""")


SERVERS: dict[str, type[Server]] = {"memcached": Memcached, "redis": Redis, "mariadb": MariaDB}
