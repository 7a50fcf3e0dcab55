"""From agents through real ClickHouse servers to `lockprof fleet query`."""
import datetime
import json
import subprocess
import time

import pytest

from product import SOURCE, TIMEOUT_S, lock_named, wait_until
from clickhouse import CLUSTER
from fleet_support import essence

AWKWARD = "'); DROP TABLE x; --\t\"\\\né"
LABEL = "route=/cart?'a'"
SAMPLES = SOURCE / "tests/samples"
TABLES = ("batches_v1", "sites_v1", "stacks_v1")


def utc_now():
    return datetime.datetime.now(datetime.timezone.utc).isoformat()


def wait_of(groups, name):
    return sum(group["wait_ns"]["value"] for group in groups if group["name"] == name)


def store_again(fleet, table, rest, **changed):
    """Copies the rows that `rest` chooses, with other values in some columns."""
    columns = [line.split("\t")[0] for line in fleet.sql(f"DESCRIBE DB.{table}").splitlines()]
    values = ", ".join(changed.get(name.replace(".", "_"), f"`{name}`") for name in columns)
    fleet.sql(f"INSERT INTO DB.{table} SELECT {values} FROM DB.{table} {rest}")


def age_a_copy(fleet, days):
    """Stores every row again as if it had been sent that many days ago."""
    age_ns = days * 86400 * 10**9
    for table in TABLES:
        store_again(fleet, table, "WHERE day > today() - 3", day=f"day - {days}", id=f"id - {days}",
                    start_ns=f"start_ns - {age_ns}", end_ns=f"end_ns - {age_ns}")


def load_sample(fleet):
    """Returns the flags that choose its one batch."""
    fleet.server.start()
    fleet.sql(f"CREATE DATABASE {fleet.database}")
    for statement in (SAMPLES / "fleet-tables-v1.sql").read_text().split(";\n")[:-1]:
        fleet.sql(statement)
    return "--since", "2020-01-01", "--until", "2100-01-01", "--service", "sample"


@pytest.mark.parametrize("sharded", [False, True])
def test_a_fleet_total_equals_the_merge_of_local_profiles(fleet, product, sharded):
    fleet.init_cluster() if sharded else fleet.init()
    sampled = {"sampler": "fixed", "base_rate": 30, "exact_counters": "on"}
    machines = [product.runtime_dir / name for name in ("a", "b")]
    agents = [fleet.shipping_agent("--host", path.name, runtime_dir=path) for path in machines]
    services = [fleet.service("cart", AWKWARD, runtime_dir=path, **sampled)
                for path in machines * 2]
    for hold_us in 0, 200, 2000:
        for service in services:
            service.contend(30, hold_us=hold_us).contend(20, lock=1)
        agents[0].await_round()
    for service in services:
        service.finish()
    for agent in agents:
        agent.await_sent()

    local = product.report(*[product.snapshot(segment) for segment in
                             product.runtime_dir.glob("?/*.seg")])
    total = fleet.report("--service", "shop", "--since", "1h")
    assert len(local["locks"]) == 2 and local["locks"][0]["wait_ns"]["error"] > 0
    # A read cuts a sampled hold down to what its time allows, so only those depend on the reads.
    for key, figure in essence(local).items():
        if key[1] == "hold_ns":
            assert abs(essence(total)[key]["value"] - figure["value"]) <= 2 * figure["error"]
        else:
            assert essence(total)[key] == figure
    assert essence(total).keys() == essence(local).keys()
    assert lock_named(total, "cart")["exact"]["contentions"] == 360
    assert total["profiler"]["samples"] == local["profiler"]["samples"]
    assert total["profiler"]["sampler"] == "fixed"
    assert wait_of(total["labels"], LABEL) == wait_of(local["labels"], LABEL) > 0
    assert wait_of(total["threads"], "waiter") == wait_of(local["threads"], "waiter") > 0
    for lock in total["locks"]:
        assert sum(lock["timeline"]["wait_ns"]) == pytest.approx(lock["wait_ns"]["value"], rel=1e-3)
        assert lock["exemplars"][0]["trace_id"] == "trace-1"
        assert lock["exemplars"][0]["wait_ns"] == lock["wait_histogram"]["longest_ns"]
    assert not total["notes"]


@pytest.mark.parametrize("sharded", [False, True])
def test_every_metric_of_every_width_arrives_whole(fleet, product, sharded):
    fleet.init_cluster() if sharded else fleet.init()
    fleet.keep_repeats()
    printed = subprocess.run([product.build / "tests/fleet_round_trip", fleet.server.url],
                             env=fleet.environment(), stdout=subprocess.PIPE, text=True,
                             check=True, timeout=TIMEOUT_S).stdout
    merged, queried = ([line for line in dump.splitlines() if not line.startswith("tick")]
                       for dump in printed.split("\f"))
    metrics = fleet.sql("SELECT uniqExactIf(rare.metric, rare.metric < 128) "
                        "FROM DB.batches_v1 ARRAY JOIN rare")
    assert int(metrics) == (SOURCE / "shim/contract/measures.h").read_text().count("    MEASURE(")
    assert queried == merged
    assert {"time", "cause"} <= {line.split()[0] for line in queried}


def test_timeouts_failed_tries_and_idle_time_arrive(fleet, product):
    fleet.init()
    service = fleet.service(idle_waits="on").contend(5).tell("give-up", 0, 0, 7).finish()
    fleet.ship_once()
    total, local = (product.report(path, "--idle")
                    for path in (fleet.query(), product.snapshot(service.pid)))
    assert essence(total) == essence(local) and total["totals"] == local["totals"]
    assert total["totals"]["timeouts"]["value"] == total["totals"]["failed_tries"]["value"] == 7
    assert total["totals"]["idle_ns"]["value"] > 0


def test_a_stack_is_sent_once(fleet):
    fleet.init()
    fleet.keep_repeats()
    service = fleet.service()
    agent = fleet.shipping_agent()
    for _ in range(3):
        service.contend(3)
        agent.await_sent()
    assert int(fleet.sql("SELECT count() FROM DB.batches_v1 WHERE notEmpty(waits.site)")) >= 3
    for table in "sites_v1", "stacks_v1":
        assert fleet.sql(f"SELECT max(n) FROM (SELECT count() AS n FROM DB.{table} "
                         "GROUP BY day, hash)") == "1"


def test_filters_choose_batches(fleet):
    fleet.init()
    fleet.service().contend(1).finish()
    fleet.ship_once("--host", "a", "--version", "1", "--tag", "zone=eu", "--tag", f"x={AWKWARD}")
    between = utc_now()
    fleet.service().contend(10).finish()
    fleet.ship_once("--host", AWKWARD, "--version", "2", "--tag", "zone=eu")
    fleet.service().contend(100).finish()
    fleet.agent("--clickhouse", fleet.server.url).await_sent()

    assert fleet.contentions() == 111
    assert fleet.contentions("--service", "scripted_service") == 100
    assert fleet.contentions("--service", "shop") == fleet.contentions("--tag", "zone=eu") == 11
    assert fleet.contentions("--host", AWKWARD) == fleet.contentions("--version", "2") == 10
    assert fleet.contentions("--tag", "zone=eu", "--tag", f"x={AWKWARD}") == 1
    assert fleet.contentions("--until", between) == 1
    assert fleet.contentions("--since", between) == 110
    assert "no batch from" in fleet.refusal("--service", "' OR ''='")
    assert "no batch from" in fleet.refusal("--since", "2d", "--until", "1d")


def test_what_ended_long_ago_keeps_its_own_time(fleet):
    fleet.init()
    fleet.service().contend(1).finish()
    between = utc_now()
    time.sleep(0.3)
    fleet.service().contend(10)
    fleet.ship_once()
    assert fleet.contentions("--until", between) == 1


def test_diff_tells_a_worse_release(fleet, product):
    window = load_sample(fleet)
    shift = "step * 30000000"
    for version in 1, 3:
        store_again(fleet, "batches_v1", "ARRAY JOIN range(40) AS step WHERE version = '1.0'",
                    version=f"'{version}'", id=f"intHash64(step + {version}00)",
                    start_ns=f"start_ns - {shift}", end_ns=f"end_ns - {shift}",
                    **{f"spans_{end}": f"arrayMap(ns -> ns - {shift}, spans.{end})"
                       for end in ("start_ns", "end_ns")},
                    waits_wait_ns_low=f"arrayMap(ns -> ns * {version}, waits.wait_ns_low)",
                    locks_slice_wait_ns=f"[[locks.slice_wait_ns[1][1] * {version}]]")
    before, after = (fleet.query(*window, "--version", version) for version in "13")
    timeline = lock_named(product.report(after), "cart")["timeline"]["wait_ns"]
    assert sum(wait_ns > 0 for wait_ns in timeline) >= 4
    for sides, verdict in ((before, after), "worse"), ((after, before), "better"), \
            ((after, after), "unchanged"):
        compared = json.loads(product.call("diff", *sides, "--format", "json").stdout)
        assert lock_named(compared, "cart")["verdict"] == verdict


def test_init_runs_again_and_drops_expired_days(fleet):
    assert "Retention: 10 d" in fleet.init("--retention", "10d").stdout
    service = fleet.service().contend(3).finish()
    fleet.ship_once()
    age_a_copy(fleet, 8)
    age_a_copy(fleet, 20)
    assert fleet.contentions("--since", "30d") == 9
    assert "Retention: 10 d" in fleet.init().stdout
    assert fleet.contentions("--since", "30d") == 6
    fleet.init("--retention", "2")
    assert fleet.sql("SELECT count() FROM DB.stacks_v1 WHERE day < today() - 4") == "0"
    assert essence(fleet.report("--since", "30d")) == essence(fleet.local_report(service))


@pytest.mark.parametrize("sharded", [False, True])
def test_an_agent_drops_the_expired_days_of_its_server(fleet, sharded):
    def ages():
        return fleet.sql(f"SELECT DISTINCT intDiv(today() + 1 - day, 5) * 5 AS age "
                         f"FROM DB.stacks_v1{'_shard' * sharded} ORDER BY age").split()

    fleet.init_cluster() if sharded else fleet.init()
    fleet.init("--retention", "10d")
    for table in TABLES:
        fleet.sql(f"INSERT INTO DB.{table}{'_shard' * sharded} (day) "
                  "SELECT today() - arrayJoin([0, 6, 21])")
    assert ages() == ["0", "5", "20"]
    fleet.service().contend(3).finish()
    agent = fleet.shipping_agent()
    wait_until(lambda: ages() == ["0", "5"], "the expired day to go")
    assert "not dropped" not in agent.log


def test_an_agent_that_may_not_drop_says_so_and_goes_on(fleet):
    def inserts_only(exchange):
        exchange.relay() if "INSERT" in exchange.path else exchange.answer(403, b"forbidden")

    fleet.init()
    service = fleet.service().contend(3)
    agent = fleet.shipping_agent(url=fleet.proxy(behaviour=inserts_only).url)
    agent.await_log("expired days were not dropped")
    service.contend(2).finish()
    agent.await_sent()
    assert fleet.contentions() == 5 and agent.value("agent_send_failures_total") == 0


def test_missing_names_are_owned_up_to(fleet):
    fleet.init()
    fleet.service().contend(3).finish()
    fleet.ship_once()
    fleet.sql("DROP TABLE DB.stacks_v1")
    assert "lockprof fleet init" in fleet.refusal()
    fleet.init()
    report = fleet.report()
    cart = lock_named(report, "cart")
    assert cart["contentions"]["value"] == 3 and cart["waiters"][0]["stack"] == ["[unknown]"]
    assert "names are missing" in report["notes"][0]


def test_init_refuses_layouts_that_would_lose_data(fleet):
    fleet.init()
    for cluster, cause in (CLUSTER, "not sharded"), ("absent", "no cluster"), \
            ("mirrored", "has replicas"):
        assert cause in fleet.call("init", "--cluster", cluster, status=2).stderr


def test_a_cluster_can_be_initialised_again(fleet):
    fleet.init_cluster()
    fleet.init_cluster()
    assert "sharded" in fleet.init("--retention", "5d").stdout


def test_tables_of_version_1_still_open(fleet):
    window = load_sample(fleet)
    cart = lock_named(fleet.report(*window), "cart")
    assert cart["contentions"]["value"] == 5
    assert cart["timeouts"]["value"] == cart["failed_tries"]["value"] == 2
    assert sum(bucket["count"] for bucket in cart["wait_histogram"]["buckets"]) == 5
    assert "wait_for_record" in cart["waiters"][0]["stack"]
    fleet.service().contend(2).finish()
    fleet.ship_once()
    assert fleet.contentions("--service", "shop") == 2


@pytest.mark.parametrize("arguments, cause", [
    (["query", "--since", "yesterday", "-o", "x"], "neither an age"),
    (["query", "--since", "1h", "--until", "2h", "-o", "x"], "must be earlier"),
    (["query"], "no output file"),
    (["query", "-o", "absent/x"], "absent/x"),
    (["init", "--database", "a`b"], "the database name"),
    (["init", "--retention", "36h"], "whole number of days"),
    (["init", "--ca-file", "absent.pem"], "cannot read absent.pem"),
    (["purge"], "say 'init' or 'query'"),
])
def test_bad_flags_are_explained(fleet, arguments, cause):
    assert cause in fleet.call(*arguments, status=2).stderr
