"""What continuous profilers rely on in a pull, as `go tool pprof -raw` reads it."""
import os
import re
import subprocess
import time
from collections import Counter
from datetime import datetime

import pytest

from long_life import LIVES, LongLife
from product import find_program, lock_named
from test_agent import pulled_report


class Pull:
    def __init__(self, product, agent, route):
        status, body = agent.get(f"/debug/pprof/{route}")
        assert status == 200, body
        path = product.new_profile_path()
        path.write_bytes(body)
        text = subprocess.run([find_program("go"), "tool", "pprof", "-raw", path], check=True,
                              capture_output=True, text=True,
                              env={**os.environ, "TZ": "UTC"}).stdout
        self.time = datetime.fromisoformat(re.search(r"^Time: (.{19})", text, re.M)[1] + "Z")
        self.has_duration = "\nDuration: " in text
        self.types = re.findall(r"(\w+)/", re.search(r"Samples:\n(.*)", text)[1])
        self.frames = {place: (address, frame) for place, address, frame
                       in re.findall(r"^ *(\d+): (0x\w+) M=\d+ (.*)", text, re.M)}
        self.contentions = Counter()  # by addresses and labels, as Alloy tells samples apart
        for count, places, labels in re.findall(r"^ +(\d+) [ \d]+: ([\d ]+)\n(.*)", text, re.M):
            addresses = tuple(self.frames[place][0] for place in places.split())
            self.contentions[addresses, labels.strip()] += int(count)
        self.label_sets = {labels for _, labels in self.contentions}


@pytest.mark.parametrize("route, types", [("contention", 2), ("mutex", 9)])
def test_totals_are_stamped_as_in_go_and_never_fall(fleet, product, route, types):
    first = fleet.service("cart", "stock").contend(5).tell("give-up", 1, 0, 2)
    agent = fleet.agent(interval=3600)
    time.sleep(1.1)  # so that the process's start is not the time of the pull
    asked_s = int(time.time())
    before = Pull(product, agent, route)
    assert before.time.timestamp() >= asked_s and not before.has_duration
    assert before.types[:2] == ["contentions", "delay"] and len(before.types) == types
    addresses = [address for address, _ in before.frames.values()]
    assert len(set(addresses)) == len(addresses) > 2 and "0x0" not in addresses

    first.contend(2).finish()
    fleet.service("cart").contend(3).finish()
    agent.get(f"/debug/pprof/{route}?service=absent")
    for segment in product.runtime_dir.iterdir():
        segment.unlink()
    after = Pull(product, agent, route)
    assert not before.contentions - after.contentions
    assert list((after.contentions - before.contentions).values()) == [5]


def test_the_contention_route_has_waiters_only_and_takes_seconds(fleet, product):
    fleet.service().contend(5)
    agent = fleet.agent()
    assert lock_named(pulled_report(product, agent, ""), "cart")["holders"]
    assert list(Pull(product, agent, "contention").contentions.values()) == [5]
    asked_s = int(time.time())
    window = Pull(product, agent, "contention?seconds=0.2&service=absent")
    assert window.has_duration and window.time.timestamp() >= asked_s and not window.contentions
    assert agent.get("/debug/pprof/contention?seconds=0")[0] == 400


def keys_served(fleet, product, keys):
    subprocess.run([product.host("labelled_wait"), *(word for key in keys for word in (key, "v"))],
                   env=product.environment(preload=True, sampler="all"), check=True)
    labels, = Pull(product, fleet.agent(), "contention").label_sets
    return set(re.findall(r"(\S+):\[v\]", labels))


def test_label_keys_have_the_form_that_pyroscope_takes(fleet, product):
    served = {"request-type": "request_type", "http.route": "http_route", "2xx": "label_2xx",
              "__name__": "label___name__", "lock-kind": "label_lock_kind", "café": "caf__",
              "tenant": "tenant"}
    assert keys_served(fleet, product, served) == set(served.values())


def test_labels_leave_room_for_the_scrapers_within_pyroscopes_thirty(fleet, product):
    assert len(keys_served(fleet, product, "abcdefghijklmnopqrstuvwxyzABCD")) == 12


def test_changing_locks_and_labels_make_few_series_and_nothing_falls(fleet, product):
    service = LongLife(product, LIVES["everything"], sampler="all")
    agent = fleet.agent(interval=3600)
    before, series = Counter(), set()
    for _ in range(3):
        service.order("live 400")
        pull = Pull(product, agent, "contention")
        assert not before - pull.contentions
        before = pull.contentions
        series |= pull.label_sets
    assert len(series) == 151 and "lock:[[other]]" in series
    whole = Pull(product, agent, "contention?labels=all")
    assert len(whole.label_sets) > 1000 and whole.contentions.total() == before.total()
    assert agent.get("/debug/pprof/contention?labels=some")[0] == 400
