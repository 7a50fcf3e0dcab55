"""Databases and caches."""
import getpass
import shutil
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from typing import Any

import pymongo  # type: ignore[import]
import pymysql  # type: ignore[import]

from postgres import VERSION
from programs import CONDA, UNPACKED, find_program
from scoring import Truth
from servers import LOOPBACK, run_tool
from subject import SETTLING_S, Clients, Subject, Watch, background

HOLD_S, FREE_S, PACE_S = 0.5, 0.1, 0.01


def paced(request: Callable[[], object], pause_s: float = PACE_S) -> Callable[[], object]:
    def request_and_pause() -> None:
        request()
        time.sleep(pause_s)
    return request_and_pause


def holding(lock: Callable[[], object], unlock: Callable[[], object]) -> Callable[[], object]:
    return lambda: (paced(lock, HOLD_S)(), unlock())


def blocked_in_turns(watch: Watch, hold: Callable[[], object],
                     connect: Callable[[], Callable[[], object]]) -> float:
    """One client keeps a lock for most of the time. Returns how many of four others wait."""
    with Clients(1, lambda _: paced(hold, FREE_S)), \
            Clients(4, lambda _: paced(connect())) as victims:
        watch()
    return victims.blocked(HOLD_S / 4)


class MySQL(Subject):
    trials = ("idle", "hot_row", "table_lock")
    CLIENTS = 8
    OPTIONS = ["--no-defaults", "--datadir=data", "--basedir=.", "--tmpdir=.", "--socket=socket",
               "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--skip-log-bin"]

    def listening(self) -> list[str]:
        return [f"--user={getpass.getuser()}", f"--bind-address={LOOPBACK}", f"--port={self.port}"]

    def command(self) -> Sequence[object]:
        program = CONDA / "mysql-server/bin/mysqld"
        subprocess.run([program, *self.OPTIONS, "--initialize-insecure"], cwd=self.directory,
                       check=True, capture_output=True)
        grant = self.write("grant.sql", f"create user root@'{LOOPBACK}';\n"
                                        f"grant all on *.* to root@'{LOOPBACK}';\n")
        return [program, *self.OPTIONS, *self.listening(), "--mysqlx=off",
                f"--init-file=../{grant}"]

    def session(self) -> Callable[[str], Any]:
        cursor = pymysql.connect(host=LOOPBACK, port=self.port, user="root",
                                 autocommit=True).cursor()
        return lambda text: (cursor.execute(text), cursor.fetchall())[1]

    def prepare(self) -> None:
        ask = self.session()
        ask("create database shop")
        ask("create table shop.counters (id int primary key, n int)")
        ask("insert into shop.counters values " + ",".join(f"({i}, 0)" for i in range(9)))
        ask("""create procedure shop.count_on(chosen int) begin start transaction;
               update counters set n = n + 1 where id = chosen; do sleep(0.01); commit; end""")

    def asking(self, text: str) -> Callable[[], object]:
        ask = self.session()
        return lambda: ask(text)

    def hot_row(self, watch: Watch) -> Truth:
        ask = self.session()

        def waited_s() -> float:
            return int(ask("show global status like 'Innodb_row_lock_time'")[0][1]) / 1e3

        with Clients(self.CLIENTS, lambda i: self.asking(f"call shop.count_on({i})")) as spread:
            time.sleep(1)
        with Clients(self.CLIENTS, lambda _: self.asking("call shop.count_on(0)")) as crowded:
            before_s, began_s = waited_s(), time.monotonic()
            watch()
            threads = (waited_s() - before_s) / (time.monotonic() - began_s)
        return Truth(threads, True, "ha_index_read|read_range_first",
                     fix=spread.rate() / crowded.rate())

    def table_lock(self, watch: Watch) -> Truth:
        ask = self.session()
        threads = blocked_in_turns(watch, holding(lambda: ask("lock tables shop.counters write"),
                                                  lambda: ask("unlock tables")),
                                   lambda: self.asking("select sum(n) from shop.counters"))
        return Truth(threads, True, "MDL_context::acquire_lock")


class MariaDB(MySQL):
    def command(self) -> Sequence[object]:
        run_tool("mariadb-install-db", "--no-defaults", f"--datadir={self.directory}/data",
                 "--auth-root-authentication-method=normal", "--skip-test-db")
        return [find_program("mariadbd"), *self.OPTIONS, *self.listening()]


class MongoDB(Subject):
    trials = ("idle", "fsync_lock")

    def command(self) -> Sequence[object]:
        return [CONDA / "mongodb/bin/mongod", "--dbpath=.", f"--bind_ip={LOOPBACK}",
                f"--port={self.port}", "--nounixsocket", "--wiredTigerCacheSizeGB=0.25"]

    def fsync_lock(self, watch: Watch) -> Truth:
        with pymongo.MongoClient(LOOPBACK, self.port) as client:
            client.shop.orders.insert_one({})
            threads = blocked_in_turns(watch,
                                       holding(lambda: client.admin.command("fsync", lock=True),
                                               lambda: client.admin.command("fsyncUnlock")),
                                       lambda: lambda: client.shop.orders.insert_one({}))
        return Truth(threads, True, "GlobalLock|DBLock|Locker")


class PostgreSQL(Subject):
    trials = ("idle", "commits")
    refuses_root = True
    CLIENTS = 12

    def command(self) -> Sequence[object]:
        for part in ("lib", "share"):
            shutil.copytree(UNPACKED / "usr" / part / "postgresql",
                            self.directory / part / "postgresql",
                            ignore=shutil.ignore_patterns("bitcode", "man"))
        programs = self.directory / "lib/postgresql" / VERSION / "bin"
        start = self.write("start", f"""#!/bin/sh
            PATH={programs}:$PATH
            LD_PRELOAD= initdb --pgdata=data --no-sync --locale=C --username=trial --auth=trust
            exec postgres -D data -h {LOOPBACK} -p {self.port} -k '' -c jit=off \\
                -c commit_delay=2000 -c commit_siblings=0""")
        (self.directory / start).chmod(0o755)
        return [self.directory / start]

    def options(self) -> list[str]:
        return [f"--host={LOOPBACK}", f"--port={self.port}", "--username=trial", "postgres"]

    def is_ready(self) -> bool:
        return b"ready to accept" in self.log.tail

    def ask(self, script: str) -> str:
        return run_tool(f"/usr/lib/postgresql/{VERSION}/bin/psql", "--no-psqlrc", "--quiet",
                        "--tuples-only", *self.options(), script=script)

    def commits(self, watch: Watch) -> Truth:
        """A slow commit keeps the lock on the write-ahead log."""
        self.ask("create table events (x float);")
        script = self.directory / self.write("insert.sql", "insert into events values (1);")
        with background(str(self.directory / "lib/postgresql" / VERSION / "bin/pgbench"),
                        "--no-vacuum", f"--file={script}", f"--client={self.CLIENTS}",
                        "--time=600", *self.options()), ThreadPoolExecutor() as pool:
            census = pool.submit(self.ask, 150 * """select pg_sleep(0.02);
                select count(*) from pg_stat_activity where wait_event_type = 'LWLock';""")
            watch()
            counts = census.result().split()
        return Truth(sum(map(int, counts)) / len(counts), True, "XLogFlush")


class Memcached(Subject):
    trials = ("idle", "slow_log")
    WORKERS = 4

    def command(self) -> Sequence[object]:
        return [find_program("memcached"), "-l", LOOPBACK, "-p", self.port, "-U", 0,
                "-t", self.WORKERS, "-u", getpass.getuser(), "-vv"]

    def getting(self, _: int) -> Callable[[], object]:
        connection = socket.create_connection((LOOPBACK, self.port))
        return lambda: (connection.send(b"get absent\r\n"), connection.recv(100))

    def slow_log(self, watch: Watch) -> Truth:
        with Clients(2 * self.WORKERS, self.getting), self.log.slowed():
            watch()
        return Truth(self.WORKERS - 1, needs_observer=True)


class Redis(Subject):
    trials = ("idle", "loaded")

    def command(self) -> Sequence[object]:
        # Debian's one binary is the server when it is called by this name.
        link = self.directory / "redis-server"
        link.symlink_to(find_program("redis-check-rdb"))
        return [link, "--bind", LOOPBACK, "--port", self.port, "--save", "", "--dir", "."]

    def loaded(self, watch: Watch) -> Truth:
        """One thread does all the work, so clients queue without any lock."""
        with background("redis-benchmark", "-h", LOOPBACK, "-p", self.port, "-l", "-q", "-P", 8,
                        "-t", "lpush,lrange_100"):
            watch()
        return Truth()


class RocksDB(Subject):
    trials = ("synced_writers",)
    WRITERS = 8

    def command(self) -> Sequence[object]:
        return [find_program("db_bench"), "--db=data", f"--threads={self.WRITERS}", "--sync=1",
                "--benchmarks=fillrandom", "--duration=600", "--compression_type=none"]

    def is_ready(self) -> bool:
        return (self.directory / "data/CURRENT").exists()

    def synced_writers(self, watch: Watch) -> Truth:
        time.sleep(SETTLING_S)
        watch()
        return Truth(self.WRITERS / 2, code="WriteThread")


class ClickHouse(Subject):
    trials = ("idle", "slow_insert")

    def command(self) -> Sequence[object]:
        return [find_program("clickhouse-server"), "--config-file", self.write("conf.xml", f"""
            <yandex><listen_host>{LOOPBACK}</listen_host><http_port>{self.port}</http_port>
            <logger><console>1</console><level>warning</level></logger>
            <path>./</path><mark_cache_size>1000000</mark_cache_size><timezone>UTC</timezone>
            <profiles><default/></profiles><quotas><default/></quotas>
            <users><default><password/><networks><ip>{LOOPBACK}</ip></networks>
            <profile>default</profile><quota>default</quota></default></users></yandex>""")]

    def asking(self, text: str) -> Callable[[], object]:
        connection = HTTPConnection(LOOPBACK, self.port)

        def ask() -> None:
            connection.request("POST", "/", text)
            reply = connection.getresponse()
            assert reply.read() == b"" and reply.status == 200, text
        return ask

    def slow_insert(self, watch: Watch) -> Truth:
        """One insert at a time may write to such a table."""
        self.asking("create table events (x UInt8) engine = Log")()
        slow = self.asking(f"insert into events select sleep({HOLD_S})")
        return Truth(blocked_in_turns(watch, slow,
                                      lambda: self.asking("insert into events values (1)")), True)


class SQLite(Subject):
    """Its shell writes all the time, and another keeps a transaction open."""
    trials = ("idle", "open_transaction")

    def command(self) -> Sequence[object]:
        return [find_program("sqlite3"), "-cmd", ".timeout 60000", "shop.db"]

    def is_ready(self) -> bool:
        return True

    def open_transaction(self, watch: Watch) -> Truth:
        assert self.process.stdin
        with closing(sqlite3.connect(self.directory / "shop.db", isolation_level=None)) as rival:
            rival.executescript("create table orders (id); begin immediate")
            self.process.stdin.write(b"insert into orders values (1);\n")
            self.process.stdin.flush()
            self.idle(watch)
        return Truth(1, code="sqlite3")


SUBJECTS = [SQLite, MySQL, MariaDB, MongoDB, PostgreSQL, Memcached, Redis, RocksDB, ClickHouse]
