"""Profile files: what other tools make of ours, what we make of theirs, and bad ones."""
import gzip
import itertools
import os
import random
import resource
import subprocess

import pytest

from pprof_files import SHOP, contention_profile, field, go_pprof, go_total
from product import SOURCE, TIMEOUT_S, find_program, lock_named

FOLDED = "main;serve;get 30\nmain;serve;put 12\nmain;serve;get 5\n"


@pytest.fixture(scope="module")
def go_profiles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    env = {**os.environ, "GOCACHE": str(folder / "cache"), "GOPATH": str(folder / "path")}
    subprocess.run([find_program("go"), "run", SOURCE / "tests/hosts/contend.go"], cwd=folder,
                   env=env, check=True, timeout=TIMEOUT_S)
    return folder


def refusal(product, path, **options):
    done = product.call("report", path, status=2, **options)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and str(path) in done.stderr
    return done.stderr


def saved(product, content, name="input"):
    path = product.scratch / name
    path.write_bytes(content)
    return path


def test_go_pprof_gets_the_same_totals(product):
    product.call("merge", SHOP, SHOP, "-o", "sum.pb.gz")
    path = product.scratch / "sum.pb.gz"
    totals = product.report(path)["totals"]
    assert totals["wait_ns"]["value"] == 2_200_000_000
    for sample_type, key in [("contentions", "contentions"), ("delay", "wait_ns"),
                             ("blame", "blame_ns"), ("hold", "hold_ns"), ("idle", "idle_ns")]:
        assert go_total(path, sample_type) == totals[key]["value"]
    raw = go_pprof("-raw", path)
    assert "PeriodType: contentions count\nPeriod: 1\n" in raw
    assert "\ncontentions/count delay/nanoseconds[dflt] blame/nanoseconds hold/" in raw
    for text in ["lock:[carts[3].mutex]", "thread:[web-1]", "query:[checkout]",
                 "label.thread:[mine]", "reprice src/shop.c:58"]:
        assert text in raw


@pytest.mark.parametrize("name", ["(anonymous namespace)::hidden", "Log::operator<<",
                                  "Log::operator()", "Map<int>::at"])
def test_go_pprof_shows_whole_names(product, name):
    product.call("merge", saved(product, f"main;{name} 5\n".encode()), "-o", "names.pb.gz")
    assert f"  {name}\n" in go_pprof("-top", product.scratch / "names.pb.gz")


def test_a_profile_that_pprof_rewrote_keeps_its_locks(product):
    path = product.scratch / "rewritten.pb.gz"
    go_pprof("-proto", f"-output={path}", SHOP)
    report = product.report(path, "--idle")
    assert not report["has_intervals"]
    assert lock_named(report, "carts")["blame_ns"] == {"value": 1_000_000_000, "error": 0}
    assert lock_named(report, "stock")["read"]["wait_ns"]["value"] == 80_000_000
    assert [x["name"] for x in report["idle_locks"]] == ["jobs.ready"]


@pytest.mark.parametrize("kind", ["mutex", "block"])
def test_go_profiles_are_read_gzipped_or_not(product, go_profiles, kind):
    path = go_profiles / f"{kind}.pb.gz"
    report = product.report(path)
    assert report == product.report(saved(product, gzip.decompress(path.read_bytes())))
    totals = {key: figure["value"] for key, figure in report["totals"].items() if figure}
    assert totals["wait_ns"] + totals["idle_ns"] == go_total(path, "delay")
    assert totals["contentions"] + totals["idle_waits"] == go_total(path, "contentions")
    lock = lock_named(report, "main.slowUpdate")
    assert lock["blame_ns"]["value"] == (lock["wait_ns"]["value"] if kind == "mutex" else 0)
    text = product.call("report", path, "--lock", "slowUpdate").stdout
    assert "no intervals" in text and "±" not in text
    assert ("Who waited" in text) == (kind == "block")


@pytest.mark.parametrize("name, cause", [
    ("cpu.pb.gz", "CPU profile"), ("heap.pb.gz", "inuse_space"),
    ("empty.pb.gz", "is empty"), ("heap.txt", "not of contention")])
def test_other_go_profiles_are_refused(product, go_profiles, name, cause):
    assert cause in refusal(product, go_profiles / name)


@pytest.mark.parametrize("name", ["block.pb.gz", "block.txt"])
def test_go_channels_and_wait_groups_are_no_locks(product, go_profiles, name):
    report = product.report(go_profiles / name)
    assert [x["name"] for x in report["locks"]] == ["main.slowUpdate"]
    assert report["totals"]["idle_ns"]["value"] > 100e6  # the timers' 40 ms and the workers' 80


@pytest.mark.parametrize("kind", ["mutex", "block"])
def test_go_text_form_agrees_with_its_binary_form(product, go_profiles, kind):
    text, binary = (lock_named(product.report(go_profiles / f"{kind}.{form}"), "main.slowUpdate")
                    for form in ["txt", "pb.gz"])
    for key in ["wait_ns", "blame_ns", "contentions"]:
        assert text[key]["value"] == pytest.approx(binary[key]["value"], rel=1e-6)
    assert text["waiters"][0]["site"] == binary["waiters"][0]["site"]


def test_delay_in_other_units_is_converted(product):
    report = product.report(saved(product, contention_profile(delay=7, unit=b"microseconds")))
    assert report["locks"][0]["wait_ns"]["value"] == 7000


@pytest.mark.parametrize("content", [
    gzip.compress(FOLDED.encode()),
    gzip.compress(FOLDED[:9].encode()) + gzip.compress(FOLDED[9:].encode()),
    FOLDED.encode("utf-8-sig"),
    FOLDED.encode("utf-16"),
    FOLDED.replace("\n", "\r\n").encode(),
    FOLDED.replace("\n", "\r").encode(),
    ("\n# made by hand\n" + FOLDED.replace(" ", "\t ").replace("\n", " \n\n")).encode(),
    FOLDED.replace("30", "3.0e1").strip().encode(),
], ids=["gzip", "joined", "bom", "utf16", "crlf", "cr", "blanks", "fraction"])
def test_folded_stacks_read_however_they_were_saved(product, content):
    clean = product.report(saved(product, FOLDED.encode(), "clean"))
    assert [(x["stack"], x["wait_ns"]["value"]) for x in clean["stacks"]] == [
        (["main", "serve", "get"], 35), (["main", "serve", "put"], 12)]
    assert not clean["has_intervals"] and "no intervals" in clean["notes"][0]
    assert product.report(saved(product, content)) == clean


BAD_FILES = {
    "is empty": lambda: b"",
    "no stacks": lambda: b"\n# nothing\n",
    "cut short": lambda: SHOP.read_bytes()[:-20],
    "data check": lambda: SHOP.read_bytes()[:-8] + bytes(8),
    "not a profile": lambda: b"\x7fELF\x02\x01\x01" + bytes(99),
    "neither pprof nor folded": lambda: b'{"version": 1}\n',
    "line 4": lambda: FOLDED.encode() + b"main;oops -3\n",
    "differential": lambda: b"main;a 10 12\nmain;b 7 0\n",
    "line 4 ends in more than one number ('1 200 000')":
        lambda: FOLDED.encode() + b"main;a 1 200 000\n",
    "newer lockprof": lambda: gzip.decompress(SHOP.read_bytes()) + field(1100, 2),
    "negative values": lambda: contention_profile(delay=-1),
    "8192 frames": lambda: contention_profile(depth=9000),
    "limit of 8192": lambda: b"f;" * 9000 + b"f 1\n",
    "longer than the limit": lambda: contention_profile(name=b"x" * (2 << 20)),
    "expands more than": lambda: gzip.compress(bytes(1 << 24)) * 1000,
    "far more than a real": lambda: gzip.compress(contention_profile() + field(2, b"") * 10**7),
    "size: reading it": lambda: gzip.compress(contention_profile() + field(6, b"") * 15_000_000),
    "too large": lambda: contention_profile() + field(2, field(3, b"") * 3_000_000),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_line_within_a_memory_cap(product, cause):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))

    # A sanitizer reserves more than any cap allows.
    sanitized = b"san_init" in product.command.read_bytes()
    path = saved(product, BAD_FILES[cause]())
    assert cause in refusal(product, path, preexec_fn=None if sanitized else cap_memory)


def test_running_out_of_memory_is_one_line(product):
    path = product.new_profile_path()
    subprocess.run([product.build / "bench/make_profile", path, "20000", "1"], check=True)
    output = saved(product, b"precious", "out")
    for megabytes in itertools.count(16, 4):
        done = product.call("report", path, "--format=html", "-o", output, status=None,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA,
                                                                  (megabytes << 20,) * 2))
        if done.returncode == 0:
            break
        assert done.returncode == 2 and done.stderr.count("\n") == 1 and "memory" in done.stderr
        assert output.read_bytes() == b"precious" and len(list(product.scratch.iterdir())) == 2
    assert megabytes > 16


def test_unreadable_paths_are_named(product):
    assert "No such file" in refusal(product, "absent.pb.gz")
    assert "Is a directory" in refusal(product, product.scratch)


def test_the_order_of_files_changes_no_byte(product):
    paths = [SHOP, saved(product, FOLDED.encode())]
    for seed in random.Random(1).sample(range(100), 2):
        paths.append(product.new_profile_path())
        subprocess.run([product.build / "bench/make_profile", paths[-1], "200", str(seed)],
                       check=True)
    results = set()
    for order in list(itertools.permutations(paths))[::5]:
        product.call("merge", *order, "-o", "sum")
        results.add(((product.scratch / "sum").read_bytes(), str(product.report(*order))))
    assert len(results) == 1
    assert product.report("sum") == product.report(*paths)


def test_a_failed_merge_leaves_the_output_alone(product):
    output = saved(product, b"precious", "out")
    product.call("merge", SHOP, saved(product, b"junk"), "-o", output, status=2)
    assert output.read_bytes() == b"precious"
    assert sorted(x.name for x in product.scratch.iterdir()) == ["input", "out"]
    assert "cannot write no/dir" in product.call("merge", "absent", "-o", "no/dir", status=2).stderr


def test_an_output_keeps_its_links_and_permissions(product):
    target = saved(product, SHOP.read_bytes(), "target")
    target.chmod(0o640)
    link = product.scratch / "link"
    link.symlink_to("target")
    product.call("merge", link, SHOP, "-o", link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o640
    assert product.report(target)["profiler"]["samples"] == 200


def test_standard_streams_are_used_in_place(product):
    expected = product.call("report", SHOP).stdout
    log = saved(product, b"before\n", "log")
    with log.open("ab") as out, SHOP.open("rb") as source:
        subprocess.run([product.command, "report", "-", "-o", "/dev/stdout"], stdin=source,
                       stdout=out, check=True)
    assert log.read_text() == "before\n" + expected
    assert "No space" in product.call("report", SHOP, "-o", "/dev/full", status=2).stderr
