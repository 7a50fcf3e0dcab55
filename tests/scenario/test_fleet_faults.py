"""Whatever fails between an agent and a query, nothing is lost and nothing counts twice."""
import random
import re
import resource
import time

import pytest

from product import lock_named, wait_until
from fleet_proxy import Exchange
from fleet_support import essence


def lose_batch_replies(exchange):
    exchange.forward() if exchange.is_batch_insert else exchange.relay()


def repeats(fleet):
    return int(fleet.sql("SELECT count() - uniqExact(id) FROM DB.batches_v1"))


def test_the_server_is_down_for_a_while(fleet):
    fleet.init()
    service = fleet.service().contend(5)
    fleet.server.kill()
    agent = fleet.shipping_agent()
    agent.await_value("agent_send_failures_total", 2)
    service.contend(5).finish()
    agent.await_value("contentions_total", 10)
    assert agent.log.count("Connection refused") == 1 and agent.spool_files()
    assert "Connection refused" in fleet.refusal()
    fleet.server.start()
    agent.await_sent()
    agent.await_log("sending works again")
    assert not agent.spool_files()
    fleet.assert_equals_local(service)


def test_retries_back_off(fleet):
    tries = []

    def refuse(exchange):
        tries.append(time.monotonic())
        exchange.answer(503, b"busy")

    fleet.service().contend(1)
    fleet.shipping_agent(url=fleet.proxy(behaviour=refuse).url)
    wait_until(lambda: len(tries) >= 4, "four tries")
    for earlier, later, least_s in zip(tries, tries[1:], (0.25, 0.5, 1)):
        assert later - earlier >= least_s


def test_the_server_is_slow(fleet):
    fleet.init()
    proxy = fleet.proxy(behaviour=Exchange.hang)
    service = fleet.service().contend(5)
    patient = fleet.shipping_agent(url=proxy.url)
    wait_until(lambda: proxy.paths, "a request")
    service.contend(5)
    patient.await_value("contentions_total", 10)
    patient.stop()
    assert "left for the next start" in patient.log

    hasty = fleet.shipping_agent("--timeout", "1", url=proxy.url)
    hasty.await_log("Timeout")
    hasty.kill()
    service.finish()
    fleet.ship_once()
    fleet.assert_equals_local(service)


def test_the_server_restarts_in_the_middle_of_an_insert(fleet):
    def crash(exchange):
        if not exchange.is_batch_insert:
            return exchange.relay()
        upstream = exchange.begin_forwarding(len(exchange.body) // 2)
        fleet.server.kill()
        upstream.close()
        proxy.heal()

    fleet.init()
    proxy = fleet.proxy(behaviour=crash)
    service = fleet.service().contend(5).finish()
    agent = fleet.shipping_agent(url=proxy.url)
    wait_until(lambda: proxy.behaviour is not crash, "the crash")
    fleet.server.start()
    agent.await_sent()
    assert agent.value("agent_send_failures_total") > 0
    fleet.assert_equals_local(service)


@pytest.mark.parametrize("sharded", [False, True])
def test_a_reply_is_lost_after_the_insert(fleet, sharded):
    fleet.init_cluster() if sharded else fleet.init()
    fleet.keep_repeats()
    proxy = fleet.proxy(behaviour=lose_batch_replies)
    service = fleet.service().contend(5)
    agent = fleet.shipping_agent(url=proxy.url)
    wait_until(lambda: repeats(fleet) >= 1, "a batch to be stored twice")
    service.contend(5).finish()
    proxy.heal()
    agent.await_sent()
    assert repeats(fleet) >= 2
    fleet.assert_equals_local(service)


def test_a_repeat_on_another_shard_counts_once(fleet):
    fleet.init_cluster()
    service = fleet.service().contend(5).finish()
    fleet.ship_once()
    for server in fleet.servers:
        fleet.sql("INSERT INTO DB.batches_v1_shard SELECT * FROM DB.batches_v1", server)
    assert repeats(fleet) >= 1
    fleet.assert_equals_local(service)


@pytest.mark.parametrize("is_repeat", [False, True])
def test_what_lands_during_a_query_counts_once_in_every_part(fleet, is_repeat):
    """Only the statement that sums the waits meets the repeat: then a merge removes it."""
    def insert_late(exchange):
        if b"waits.site" not in exchange.body or not late:
            return exchange.relay()
        fleet.keep_repeats()
        fleet.sql(late.pop())
        reply = exchange.forward()
        fleet.sql("SYSTEM START MERGES DB.batches_v1")
        fleet.sql("OPTIMIZE TABLE DB.batches_v1 FINAL")
        exchange.answer(*reply)

    fleet.init()
    services = [fleet.service().contend(5).finish()]
    fleet.ship_once()
    fleet.sql("CREATE TABLE DB.held ENGINE = Memory AS SELECT * FROM DB.batches_v1")
    if not is_repeat:
        fleet.sql("TRUNCATE TABLE DB.batches_v1")
    late = ["INSERT INTO DB.batches_v1 SELECT * FROM DB.held"]
    services.append(fleet.service().contend(2).finish())
    fleet.ship_once()
    report = fleet.report(url=fleet.proxy(behaviour=insert_late).url)
    assert essence(report) == essence(fleet.local_report(*services))
    assert not late and not any("Late" in note for note in report["notes"])


def test_a_query_without_repeats_sums_once_and_without_final(fleet):
    def record(exchange):
        statements.append(exchange.body)
        exchange.relay()

    statements = []
    fleet.init()
    fleet.service(sampler="fixed", base_rate=50).contend(50).tell("give-up", 0, 0, 50).finish()
    fleet.ship_once()
    fleet.query(url=fleet.proxy(behaviour=record).url)
    assert [b"FINAL" in text for text in statements if b"waits.site" in text
            and b"batches_v1" in text] == [False]


def test_a_page_that_is_not_clickhouse_is_no_acknowledgement(fleet):
    proxy = fleet.proxy(behaviour=lambda exchange: exchange.answer(200, b"<html>Sign in</html>"))
    fleet.service().contend(5).finish()
    agent = fleet.shipping_agent(url=proxy.url)
    agent.await_value("agent_send_failures_total", 1)
    assert agent.spool_files()
    assert "is not ClickHouse's" in fleet.refusal(url=proxy.url)


def test_the_agent_is_killed_again_and_again(fleet):
    fleet.init()
    fleet.keep_repeats()
    chance = random.Random(7)
    services = [fleet.service()]
    for _ in range(12):
        agent = fleet.shipping_agent(interval=0.05)
        services[0].contend(chance.randrange(1, 40), hold_us=2000)
        agent.kill()
        services.append(fleet.service().contend(2).finish())
    services[0].finish()
    fleet.ship_once()
    fleet.assert_equals_local(*services)


def test_stopping_sends_what_the_last_interval_gained(fleet):
    fleet.init()
    agent = fleet.shipping_agent(interval=3600)
    fleet.service().contend(5)
    began_s = time.monotonic()
    agent.stop()
    tried_s = time.monotonic() - began_s
    for segment in fleet.product.runtime_dir.iterdir():
        segment.unlink()
    if agent.spool_files():  # Only after it has tried for all of its 3 s, as on a busy machine.
        assert tried_s >= 3
        fleet.ship_once()
    assert fleet.contentions() == 5


def test_a_full_disk_loses_nothing(fleet):
    fleet.init()
    service = fleet.service().tell("crowd", 100)  # Its mark alone is over the limit below.
    agent = fleet.shipping_agent()
    _, hard = resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (1024, hard))
    agent.await_value("agent_save_failures_total", 1)
    service.contend(5).finish()
    agent.await_value("contentions_total", 105)
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (hard, hard))
    agent.await_sent()
    agent.await_log("saving works again")
    assert "stays in memory" in agent.log
    fleet.assert_equals_local(service)


def test_a_full_spool_drops_the_oldest_and_says_so(fleet):
    fleet.init()
    proxy = fleet.proxy(behaviour=lambda exchange: exchange.answer(503, b"busy"))
    service = fleet.service().contend(100, hold_us=0)
    agent = fleet.shipping_agent("--spool-limit", "4K", url=proxy.url)
    agent.await_value("agent_dropped_batches_total", 2)
    assert agent.value("agent_spool_bytes") <= 4096
    with agent.paused():  # So that the end is one batch, the newest.
        service.contend(3).finish()
    agent.await_round()
    dropped = agent.value("agent_dropped_batches_total")
    proxy.heal()
    agent.await_sent()
    assert sum(map(int, re.findall(r"batches dropped: (\d+)", agent.log))) == dropped

    path = fleet.product.new_profile_path()
    assert f"dropped up to {dropped:.0f} batches" in fleet.call("query", "-o", path).stderr
    report = fleet.product.report(path)
    assert f"dropped up to {dropped:.0f} batches" in report["notes"][0]
    cart = lock_named(report, "cart")
    assert cart["contentions"]["value"] == 3 and "wait_for_record" in cart["waiters"][0]["stack"]


def test_a_damaged_spool_file_is_reported_and_the_rest_is_sent(fleet):
    fleet.init()
    fleet.server.kill()
    fleet.service().contend(1).finish()
    agent = fleet.shipping_agent()
    fleet.service().contend(10).finish()
    agent.await_round()
    agent.kill()
    oldest = agent.spool_files()[0]
    oldest.write_bytes(oldest.read_bytes()[:-9])
    fleet.server.start()
    assert "is damaged; its batches were dropped" in fleet.ship_once().log
    assert fleet.contentions() == 10


def test_a_shard_that_is_down_is_an_error(fleet):
    def shards_in_use():
        return sum(fleet.sql("SELECT count() FROM DB.batches_v1_shard", server) != "0"
                   for server in fleet.servers)

    fleet.init_cluster()
    service = fleet.service().contend(5)
    agent = fleet.shipping_agent()
    wait_until(lambda: shards_in_use() == 2, "batches on both shards")
    fleet.servers[1].kill()
    assert str(fleet.servers[1].tcp_port) in fleet.refusal()
    service.contend(5)
    agent.await_value("agent_send_failures_total", 1)
    service.finish()
    fleet.servers[1].start()
    agent.await_sent()
    fleet.assert_equals_local(service)


def test_a_shard_that_fails_while_it_reads_is_an_error(fleet):
    fleet.init_cluster()
    fleet.keep_repeats()
    fleet.service().contend(5).finish()
    fleet.ship_once()
    second = fleet.servers[1]
    fleet.sql("INSERT INTO DB.batches_v1_shard SELECT * FROM DB.batches_v1", second)
    for column in second.home.glob(f"data/data/{fleet.database}/batches_v1_shard/*/locks*.bin"):
        column.write_bytes(bytes(column.stat().st_size))
    assert f"Received from 127.0.0.1:{second.tcp_port}" in fleet.refusal()


@pytest.mark.parametrize("spoil", [
    lambda body: body[:-1],
    lambda body: body[:1],
    lambda body: b"",
    lambda body: body + b"Code: 210, e.displayText() = DB::NetException: Connection reset by peer",
])
def test_a_reply_that_breaks_off_is_an_error(fleet, spoil):
    def break_off(exchange):
        status, body = exchange.forward()
        exchange.answer(status, spoil(body) if b"waits.site" in exchange.body else body)

    fleet.init()
    fleet.service().contend(5).finish()
    fleet.ship_once()
    assert "cut short" in fleet.refusal(url=fleet.proxy(behaviour=break_off).url)
