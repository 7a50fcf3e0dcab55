"""Runs workloads that know their own truth, and compares a report with it."""
import json

# As if the budget were all spent. A busy machine seldom contends enough to bring that about.
STARVED = {"min_multiplier": "0.000001", "max_multiplier": "0.000001"}


def profile(product, host, scenario, seconds=1, **settings):
    """Returns the workload's tallies by lock name, and the JSON report."""
    path, done = product.run(product.host(host), scenario, seconds, **settings)
    tallies = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return {tally["name"]: tally for tally in tallies}, product.report(path)


def value(entry, metric):
    return entry[metric]["value"]
