"""Checks that all outputs tell the same of a profile, and that its parts add up."""
import html
import json
import re
import subprocess

HEADLINES = {
    "deadlock": "^DEADLOCK: ",
    "stalled": "^STALLED: ",
    "short_of_cpu": "^Short of CPU",
    "contention": r" of waiting \(|: calls on it took ",
    "other_wait": " asleep, which may be a cost|where no lock can be named",
    "little": "too little to matter",
    "none": "^No contention",
    "unknown": "^Cannot tell|^No wait|^The observer saw too little|^The program never"
               "|^The profile is empty",
}
WHOLE_NAME = re.compile(r"[\w.\[\]]{1,30}", re.ASCII)  # what no output shortens


def unwrapped(text):
    return " ".join(re.sub("[\1\2]|^lockprof: ", "", text, flags=re.MULTILINE).split())


def finding_of_page(page):
    data = re.search(r'<template id="data">(.*?)</template>', page, re.DOTALL)[1]
    return json.loads(html.unescape(data))["finding"]


def check_parts(report):
    total = report["totals"]["wait_ns"] or {"value": 0, "error": 0}  # null if it was not measured
    assert sum(x["wait_ns"]["value"] for x in report["locks"]) == total["value"]
    time = report["thread_time"]
    if time is None:
        return
    assert time["lock_wait_ns"] == total
    for part, figure in time.items():
        assert figure["value"] == sum(x[part]["value"] for x in report["thread_groups"]) >= 0


def check_agreement(command, path, closing=None):
    """`closing` is what the command that wrote the profile said at its end."""
    def printed(format):
        return subprocess.run([command, "report", path, f"--format={format}"],
                              capture_output=True, encoding="utf-8")

    done = printed("json")
    if done.returncode == 2:  # some tests damage their profiles
        return
    report = json.loads(done.stdout)
    check_parts(report)
    finding = report["finding"]
    if finding["kind"] == "short_of_cpu":
        assert "times as fast" not in printed("text").stdout
    shown = finding_of_page(printed("html").stdout)
    sentences = [unwrapped(x) for x in shown["sentences"]]
    assert shown["kind"] == finding["kind"]
    assert re.search(HEADLINES[finding["kind"]], sentences[0]), (finding, sentences)

    text = unwrapped(printed("text").stdout)
    opening = " ".join(sentences[:2])
    for said in filter(None, [text, closing and unwrapped(closing)]):
        assert sentences[0] in said or len(sentences[0]) > 300, (sentences[0], said)
    culprit = finding["culprit"] if finding["kind"] != "deadlock" else None
    for name in finding["lock"], culprit and culprit["function"]:
        assert not name or not WHOLE_NAME.fullmatch(name) or name in opening, (finding, opening)
