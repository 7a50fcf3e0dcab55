"""Servers of the web, of names, of directories and of logs."""
import socket
import subprocess
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from programs import UNPACKED, find_program
from scoring import Truth
from servers import LOOPBACK
from subject import Clients, Subject, Watch, background, busy_machine

WORKERS = 4


class WebServer(Subject):
    def requests(self, connections: int) -> tuple[str, ...]:
        return ("wrk", "-t2", f"-c{connections}", "-d600", f"http://{LOOPBACK}:{self.port}/page")

    def busy(self, watch: Watch) -> Truth:
        with busy_machine(), background(*self.requests(64)):
            watch()
        return Truth(is_short_of_cpu=True, needs_observer=True, wrapper="Lck_")


class Apache(WebServer):
    trials = ("idle", "busy", "slow_log")
    refuses_root = True
    THREADS = 25

    def command(self) -> Sequence[object]:
        self.write("page", "hello\n")
        modules = "/usr/lib/apache2/modules"
        return [find_program("apache2"), "-d", ".", "-DFOREGROUND", "-f", self.write("conf", f"""
            LoadModule mpm_event_module {modules}/mod_mpm_event.so
            LoadModule authz_core_module {modules}/mod_authz_core.so
            ServerName localhost
            Listen {LOOPBACK}:{self.port}
            PidFile pid
            ErrorLog errors
            DocumentRoot {self.directory}
            StartServers 1
            ServerLimit 1
            ThreadsPerChild {self.THREADS}
            MaxRequestWorkers {self.THREADS}
            AsyncRequestWorkerFactor 10
            MaxKeepAliveRequests 0
            BufferedLogs On
            CustomLog {self.log.path.name} "%h %t %r %>s"
            """)]

    def slow_log(self, watch: Watch) -> Truth:
        with self.log.slowed(), background(*self.requests(8)):
            watch()
        return Truth(7)


class Varnish(WebServer):
    trials = ("idle", "busy")

    def command(self) -> Sequence[object]:
        rules = self.write("rules.vcl", """vcl 4.1; backend none none;
            sub vcl_backend_error { set beresp.status = 200; set beresp.ttl = 1h;
                                    return (deliver); }""")
        return [find_program("varnishd"), "-F", "-j", "none", "-T", "none", "-n", "/proc/self/cwd",
                "-a", f"{LOOPBACK}:{self.port}", "-p", "vcl_path=.", "-f", rules,
                "-s", "malloc,16m", "-p", "thread_pool_min=20"]

    def is_ready(self) -> bool:
        return b"Child starts" in self.log.tail


class Slapd(Subject):
    trials = ("idle", "busy")
    SUFFIX = "dc=example"

    def command(self) -> Sequence[object]:
        conf = self.write("conf", f"""include {UNPACKED}/etc/ldap/schema/core.schema
modulepath {UNPACKED}/usr/lib/ldap
moduleload back_mdb
loglevel 0
database mdb
suffix {self.SUFFIX}
directory .
""")
        entry = f"dn: {self.SUFFIX}\nobjectClass: dcObject\nobjectClass: organization\no: trial\n"
        self.settings = {"LD_LIBRARY_PATH": str(next(UNPACKED.glob("usr/lib/*/libslapi*")).parent)}
        subprocess.run([find_program("slapadd"), "-f", conf], input=entry.encode(), check=True,
                       cwd=self.directory, env=self.settings)
        return [find_program("slapd"), "-d", 0, "-f", conf, "-h", self.address()]

    def address(self) -> str:
        return f"ldap://{LOOPBACK}:{self.port}"

    def busy(self, watch: Watch) -> Truth:
        search = f"yes trial | ldapsearch -x -H {self.address()} -b {self.SUFFIX} -f - '(o=%s)'"
        with busy_machine(), background("sh", "-c", f"{search} & " * 16 + "wait"):
            watch()
        return Truth(is_short_of_cpu=True, needs_observer=True)


def querying(server: Subject) -> AbstractContextManager[None]:
    queries = server.directory / server.write("queries", "ns.example A\n")
    return background("dnsperf", "-s", LOOPBACK, "-p", server.port, "-c", 32, "-d", queries,
                      "-l", 600)


class Bind(Subject):
    trials = ("idle", "slow_log")

    def command(self) -> Sequence[object]:
        self.write("zone", "$TTL 60\n@ SOA ns admin 1 60 60 60 60\n@ NS ns\nns A 127.0.0.1\n")
        return [find_program("named"), "-g", "-4", "-n", WORKERS, "-c", self.write("conf", f"""
            options {{ directory "."; pid-file none; session-keyfile none; recursion no;
                       notify no; dnssec-validation no; querylog yes;
                       listen-on port {self.port} {{ {LOOPBACK}; }}; }};
            controls {{ }};
            zone "example" {{ type primary; file "zone"; }};""")]

    def slow_log(self, watch: Watch) -> Truth:
        with self.log.slowed(), querying(self):
            watch()
        return Truth(WORKERS - 1, code="isc_log")


class Rsyslog(Subject):
    trials = ("idle", "slow_log")

    def command(self) -> Sequence[object]:
        self.settings = {"RSYSLOG_MODDIR": f"{next(UNPACKED.glob('usr/lib/*/rsyslog'))}/"}
        return [find_program("rsyslogd"), "-n", "-i", "NONE", "-f", self.write("conf", f"""
            global(internalmsg.severity="emerg" processInternalMessages="on")
            main_queue(queue.workerThreads="{WORKERS}" queue.workerThreadMinimumMessages="10"
                       queue.dequeueBatchSize="32" queue.size="100000")
            module(load="imtcp")
            input(type="imtcp" address="{LOOPBACK}" port="{self.port}")
            action(type="omfile" file="{self.log.path}")""")]

    def slow_log(self, watch: Watch) -> Truth:
        def sending(_: int) -> Callable[[], object]:
            connection = socket.create_connection((LOOPBACK, self.port))
            return lambda: connection.sendall(100 * b"<14>shop: an order was placed\n")

        with Clients(1, sending), self.log.slowed():
            watch()
        return Truth(WORKERS - 1)


class Unbound(Subject):
    trials = ("idle", "slow_log")

    def command(self) -> Sequence[object]:
        return [find_program("unbound"), "-d", "-d", "-c", self.write("conf", f"""server:
            interface: {LOOPBACK}@{self.port}
            do-ip6: no
            num-threads: {WORKERS}
            username: ""
            chroot: ""
            directory: "."
            pidfile: ""
            use-syslog: no
            log-queries: yes
            module-config: "iterator"
            local-zone: "." static
            local-data: "ns.example. A {LOOPBACK}"
            """)]

    def slow_log(self, watch: Watch) -> Truth:
        with self.log.slowed(), querying(self):
            watch()
        return Truth(WORKERS - 1)


class HAProxy(WebServer):
    trials = ("idle", "busy")

    def command(self) -> Sequence[object]:
        return [find_program("haproxy"), "-db", "-f", self.write("conf", f"""global
            nbthread {WORKERS}
            maxconn 1000
        frontend pages
            mode http
            timeout client 60s
            bind {LOOPBACK}:{self.port}
            http-request return status 200\n""")]


SUBJECTS = [Apache, Varnish, Slapd, Bind, Rsyslog, Unbound, HAProxy]
