"""Runs workloads that know their own truth, and compares a report with it."""
import json


def profile(product, host, scenario, seconds=1, **settings):
    """Returns the workload's tallies by lock name, and the JSON report."""
    path, done = product.run(product.host(host), scenario, seconds, **settings)
    tallies = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return {tally["name"]: tally for tally in tallies}, product.report(path)


def value(entry, metric):
    return entry[metric]["value"]


def share_of_blame(lock, function):
    blame = [value(h, "blame_ns") for h in lock["holders"] if function in h["stack"]]
    return sum(blame) / sum(value(h, "blame_ns") for h in lock["holders"])
