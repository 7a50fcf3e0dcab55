"""Real ClickHouse servers on loopback, each with its own configuration and data."""
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from programs import find_program, free_port, wait_until

TIMEOUT_S = 120
CLUSTER = "pair"
USER, PASSWORD = "courier", "s3cret &<pass>"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))

CONFIG = """<yandex>
<logger><level>warning</level><log>{home}/server.log</log></logger>
<listen_host>127.0.0.1</listen_host>
<http_port>{http_port}</http_port>
<tcp_port>{tcp_port}</tcp_port>
<path>{home}/data/</path>
<tmp_path>{home}/tmp/</tmp_path>
<users_config>users.xml</users_config>
<timezone>Asia/Tokyo</timezone>
<keep_alive_timeout>1</keep_alive_timeout>
<mark_cache_size>268435456</mark_cache_size>
<remote_servers>
  <{cluster}>{shards}</{cluster}>
  <mirrored><shard>{replicas}</shard></mirrored>
</remote_servers>
</yandex>"""

# The profile hides a dead shard, as some sites' do: lockprof must not inherit that.
USERS = """<yandex>
<profiles><default><skip_unavailable_shards>1</skip_unavailable_shards></default></profiles>
<users><default><password/>{access}</default>
<{user}><password><![CDATA[{password}]]></password>{access}</{user}></users>
<quotas><default/></quotas>
</yandex>"""
ACCESS = "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>"


class Server:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.http_port, self.tcp_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.process: subprocess.Popen[bytes] | None = None

    def configure(self, cluster: list["Server"]) -> None:
        replicas = [f"<replica><host>127.0.0.1</host><port>{server.tcp_port}</port></replica>"
                    for server in cluster]
        self.home.mkdir(parents=True, exist_ok=True)
        (self.home / "users.xml").write_text(
            USERS.format(user=USER, password=PASSWORD, access=ACCESS))
        (self.home / "config.xml").write_text(CONFIG.format(
            home=self.home, http_port=self.http_port, tcp_port=self.tcp_port, cluster=CLUSTER,
            shards="".join(f"<shard>{replica}</shard>" for replica in replicas),
            replicas="".join(replicas)))

    def start(self) -> None:
        if self.process:
            return
        with open(self.home / "output.log", "ab") as output:
            self.process = subprocess.Popen(
                [find_program("clickhouse-server"), f"--config-file={self.home}/config.xml"],
                cwd=self.home, stdout=output, stderr=output)
        wait_until(self.answers, "ClickHouse to start")

    def answers(self) -> bool:
        assert self.process and self.process.poll() is None, \
            (self.home / "output.log").read_text()
        try:
            return self.sql("SELECT 1") == "1"
        except OSError:
            return False

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def sql(self, statement: str) -> str:
        try:
            with DIRECT.open(self.url, statement.encode(), TIMEOUT_S) as reply:
                return str(reply.read().decode().strip())
        except urllib.error.HTTPError as refusal:
            raise AssertionError(refusal.read().decode()) from None


def make_cluster(home: Path, size: int) -> list[Server]:
    """Servers that know each other as the shards of CLUSTER. None is started yet."""
    servers = [Server(home / f"clickhouse{i}") for i in range(size)]
    for server in servers:
        server.configure(servers)
    return servers
