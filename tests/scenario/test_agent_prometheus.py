"""The agent, the alert rules and the dashboard on the real Prometheus."""
import json
import re
import subprocess
import urllib.parse

import pytest

from product import SOURCE, TIMEOUT_S, find_program, free_port, wait_until
from clickhouse import DIRECT
from test_agent import AS_SHOWN, AWKWARD

RULES = SOURCE / "packaging/lockprof-alerts.yml"
DASHBOARD = SOURCE / "packaging/lockprof-dashboard.json"


class Prometheus:
    def __init__(self, product, agent):
        config = product.scratch / "prometheus.yml"
        config.write_text(json.dumps({"rule_files": [str(RULES)], "scrape_configs": [{
            "job_name": "lockprof", "scrape_interval": "2s",
            "static_configs": [{"targets": [agent.url.removeprefix("http://")]}]}]}))
        self.address = f"127.0.0.1:{free_port()}"
        product.start(find_program("prometheus"), f"--config.file={config}",
                      f"--web.listen-address={self.address}",
                      f"--storage.tsdb.path={product.scratch}/tsdb", stderr=subprocess.DEVNULL)

    def ask(self, path):
        with DIRECT.open(f"http://{self.address}/api/v1/{path}") as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        return self.ask("query?" + urllib.parse.urlencode({"query": expression}))["result"]

    def await_result(self, expression):
        def result():
            try:
                return self.query(expression)
            except OSError:
                return None
        return wait_until(result, expression, TIMEOUT_S)


def test_an_incident_shows_by_name_and_every_shipped_query_runs(fleet, product):
    service = fleet.service(AWKWARD, "late").contend(9, hold_us=20000).tell("crowd", 200)
    agent = fleet.agent("--service", 'shop "eu"\n', "--clickhouse",
                        f"http://127.0.0.1:{free_port()}", interval=3600)
    prometheus = Prometheus(product, agent)
    series, = prometheus.await_result("lockprof_contentions_total{lock=~'a.*'}")
    assert (series["metric"]["service"], series["metric"]["lock"]) == ('shop "eu"\n', AS_SHOWN)
    assert series["value"][1] == "9"

    service.contend(1, lock=1, hold_us=500000)
    late = 'lockprof_wait_seconds_total{lock="late"}'
    rise, = prometheus.await_result(f"increase({late}[1m]) > 0")
    assert float(rise["value"][1]) >= 0.49
    values = [float(value) for _, value in prometheus.query(f"{late}[5m]")[0]["values"]]
    assert values[0] == 0 and set(values) == {0, agent.value("wait_seconds_total", lock="late")}

    served = agent.get("/metrics")[1].decode()
    groups = prometheus.ask("rules")["groups"]
    rules = [rule["query"] for group in groups for rule in group["rules"]]
    for expression in rules:
        prometheus.query(expression)
    for name in re.findall(r"lockprof_\w+", " ".join(rules) + DASHBOARD.read_text()):
        assert f"# TYPE {name.removesuffix('_bucket')} " in served
    panels = json.loads(DASHBOARD.read_text())["panels"]
    for target in (target for panel in panels for target in panel["targets"]):
        expression = re.sub(r"\$(service|instance)", "(?s).*",
                            target["expr"].replace("$__rate_interval", "1m"))
        assert prometheus.query(expression) or "other_wait" in expression, expression
    ranked = prometheus.query(re.sub(r"\{.*\}", "", panels[0]["targets"][0]["expr"])
                              .replace("$__rate_interval", "1m"))
    assert max(ranked, key=lambda found: float(found["value"][1]))["metric"]["lock"] == "late"


def test_each_scraper_sees_a_new_series_start_at_zero(fleet):
    agent = fleet.agent()
    fleet.service().contend(4)
    agent.await_value("contentions_total", 4)
    for name in "one", "another":
        headers = {"X-Prometheus-Scrape-Timeout-Seconds": "10", "User-Agent": name}
        assert [agent.value("contentions_total", headers) for _ in range(3)] == [0, 4, 4]


# An hour and a half, a minute a step.
HEALTHY = {
    "lockprof_wait_seconds_total": "0+12x90", "lockprof_longest_wait_in_progress_seconds": "1x90",
    "lockprof_overhead_seconds_total": "0+1x90", "lockprof_budget_seconds_total": "0+100x90",
    "lockprof_agent_last_read_timestamp_seconds": "0+60x90", "lockprof_processes": "1x90",
    **{f"lockprof_agent_{name}": "0x90" for name in (
        "lost_processes_total", "dropped_batches_total", "unreadable_segments",
        "send_failures_total", "save_failures_total")}}


def assert_firing(product, series, alert_by_minute):
    case = product.scratch / "case.yml"
    case.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name + '{job="j",instance="i"}', "values": points}
                         for name, points in series.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": f"{minute}m",
            "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []}
            for minute, alert in alert_by_minute.items()]
    }]}))
    done = subprocess.run([find_program("promtool"), "test", "rules", case], capture_output=True,
                          text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("metric, values, alert", [
    ("wait_seconds_total", "0+12x90", None),
    ("longest_wait_in_progress_seconds", "0x88 60 120", "LockStalled"),
    ("wait_seconds_total", "0+120x90", "LockContended"),
    ("wait_seconds_total", "0+1x86 200+100x3", "LockContentionRose"),
    ("wait_seconds_total", "_x88 0 50 50", "LockContentionRose"),
    ("overhead_seconds_total", "0+10x90", "LockprofOverheadHigh"),
    ("agent_last_read_timestamp_seconds", "60x90", "LockprofAgentStuck"),
    ("agent_lost_processes_total", "0x88 3 3", "LockprofAgentLosesData"),
    ("agent_send_failures_total", "0+1x90", "LockprofAgentCannotShip"),
])
def test_each_fault_fires_its_alert_and_no_other(product, metric, values, alert):
    assert_firing(product, {**HEALTHY, f"lockprof_{metric}": values}, {90: alert})


@pytest.mark.parametrize("waits, processes, reads", [
    ("0+12x90", "1x90", "0+60x90"),
    ("_x30 0+12x60", "_x30 1x60", "0+60x90"),
    ("0+12x3 _x60 0+12x26", "1x3 _x60 1x26", "0+60x3 _x60 3840+60x26"),
], ids=["new agent", "new service", "outage"])
def test_a_steady_lock_has_risen_at_no_minute(product, waits, processes, reads):
    series = {"lockprof_wait_seconds_total": waits, "lockprof_processes": processes,
              "lockprof_agent_last_read_timestamp_seconds": reads}
    assert_firing(product, series, dict.fromkeys(range(91)))


def test_a_rise_shows_in_an_agents_first_hour(product):
    assert_firing(product, {**HEALTHY, "lockprof_wait_seconds_total": "0+4x16 114+50x5"},
                  {16: None, 20: "LockContentionRose"})
