"""`lockprof diff` on real runs, on other tools' profiles, and on bad input."""
import json
import re
import subprocess

import pytest

from pprof_files import SHOP
from product import SOURCE, TIMEOUT_S, lock_named, wait_until

HOSTILE = "</script><b>|`@team`\x1b[31m*x*"


def diff(product, *arguments, status=0):
    return json.loads(product.call("diff", *arguments, "--format=json", status=status).stdout)


def folded(product, name, **wait_ns):
    path = product.scratch / name
    path.write_text("".join(f"main;serve;{site} {ns}\n" for site, ns in wait_ns.items()))
    return path


def loads(product, *holds_us, seconds=(1, 1)):
    """A profile and its rounds for each list of holds. The runs share one moment's load.

    Their holders sleep, and for long, so the locks are saturated on any machine.
    """
    paths = [product.new_profile_path() for _ in holds_us]
    runs = [product.start(product.command, "run", "-o", path, "--set=sampler=all", "--",
                          product.host("tunable_load"), "sleep", length, 3, 100, *holds,
                          stdout=subprocess.PIPE)
            for path, holds, length in zip(paths, holds_us, seconds)]
    return [(path, int(run.communicate(timeout=TIMEOUT_S)[0])) for path, run in zip(paths, runs)]


def test_a_longer_critical_section_is_worse_and_fails_the_gate(product):
    (fast, fast_rounds), (slow, slow_rounds) = loads(product, [5000], [75000], seconds=(2, 3))
    result = diff(product, fast, slow, "--fail-above=50", status=1)
    lock = lock_named(result, "locks[0]")
    assert (result["verdict"], lock["verdict"]) == ("worse", "worse")
    assert "update_record" in lock["holders"][0]["stack"]
    assert "update_record" in lock["waiters"][0]["stack"]
    assert diff(product, slow, fast, "--fail-above=0")["verdict"] == "better"
    assert diff(product, fast, slow, "--fail-above=50000")["verdict"] == "worse"
    assert diff(product, fast, fast, "--fail-above=0")["verdict"] == "inconclusive"

    per_round = diff(product, fast, slow, f"--work={fast_rounds}:{slow_rounds}")
    waited_ns = lock_named(product.report(slow), "locks[0]")["wait_ns"]["value"]
    assert per_round["total"]["after_ns"] == pytest.approx(waited_ns / slow_rounds, rel=1e-3)
    assert diff(product, fast, slow, "--per=acquisition")["verdict"] == "worse"
    text = product.call("diff", fast, slow).stdout
    assert "Verdict: worse" in text and max(map(len, text.splitlines())) <= 100


def test_the_default_sampler_shows_a_hold_half_as_long_again(product):
    """All nine runs share one moment's load."""
    holds_us = {"base": 30000, "same": 30000, "longer": 45000}
    runs = [product.start(product.command, "run", "-o", f"{name}{i}", "--",
                          product.host("tunable_load"), "sleep", 3, 3, 100, hold_us,
                          stdout=subprocess.DEVNULL)
            for i in range(3) for name, hold_us in holds_us.items()]
    assert [run.wait(TIMEOUT_S) for run in runs] == [0] * 9

    def between(before, after):
        return diff(product, *(f"--before={before}{i}" for i in range(3)),
                    *(f"--after={after}{i}" for i in range(3)))

    assert between("base", "longer")["verdict"] == "worse"
    assert between("longer", "base")["verdict"] == "better"
    same = between("base", "same")
    assert same["verdict"] == "inconclusive" and same["bound_pct"] > 0


def test_two_locks_of_one_build_are_never_taken_for_one_that_shifted(product):
    (product.scratch / "two.c").write_text("""
        #include <pthread.h>
        #include <stdlib.h>
        int main(int argc, char **argv) {
            pthread_mutex_t *locks = malloc(2 * sizeof *locks);
            pthread_mutex_init(&locks[0], NULL);
            pthread_mutex_init(&locks[1], NULL);
            pthread_mutex_lock(&locks[atoi(argv[1])]);
            return pthread_mutex_unlock(&locks[atoi(argv[1])]);
        }""")
    subprocess.run(["cc", "-g", "-pthread", "two.c", "-o", "two"], cwd=product.scratch, check=True)
    locks = diff(product, *(product.run("./two", n, sampler="all")[0] for n in (0, 1)))["locks"]
    assert {lock["name"]: lock["name_before"] for lock in locks} == {
        "main (two.c:6)": None, "main (two.c:7)": None}


def test_an_upgrade_fails_no_gate(product):
    """The released sample could not see a semaphore that serves as a lock."""
    (product.scratch / "shop.c").write_text("""
        #include <pthread.h>
        #include <semaphore.h>
        #include <stdlib.h>
        #include <unistd.h>
        sem_t till;
        void *serve(void *unused) {
            for (int i = 0; i < 30; i++, usleep(1000)) {
                sem_wait(&till);
                usleep(10000);
                sem_post(&till);
            }
            return unused;
        }
        int main(int argc, char **argv) {
            pthread_t threads[4];
            sem_init(&till, 0, atoi(argv[1]));
            for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, serve, NULL);
            for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
        }""")
    subprocess.run(["cc", "-g", "-pthread", "shop.c", "-o", "shop"], cwd=product.scratch,
                   check=True)
    roomy, crowded = (product.run("./shop", tills)[0] for tills in (4, 1))
    seen = diff(product, roomy, crowded, "--fail-above=10", status=1)
    assert (seen["locks"][0]["kind"], seen["locks"][0]["verdict"]) == ("semaphore", "new")
    upgraded = diff(product, SHOP, crowded, "--fail-above=10")
    assert "semaphore" not in [lock["kind"] for lock in upgraded["locks"]]
    assert re.search(r"After: .* is left out .*semaphore", " ".join(upgraded["notes"]))


def test_the_user_decides_what_is_a_lock(product):
    (fast, _), (slow, _) = loads(product, [5000], [75000])
    result = diff(product, fast, slow, "--as-idle=locks[0]", "--fail-above=10")
    assert (result["verdict"], result["locks"]) == ("unchanged", [])
    for options, expected in ([], False), (["--as-lock=jobs"], True):
        names = [lock["name"] for lock in diff(product, SHOP, SHOP, *options)["locks"]]
        assert ("jobs.ready" in names) == expected


def test_contention_that_only_moved(product):
    (first, _), (second, _) = loads(product, [20000, 0], [0, 20000])
    done = product.call("diff", first, second, "--fail-above=50", "--format=json", status=1)
    result = json.loads(done.stdout)
    assert result["verdict"] == "moved"
    assert {x["name"]: x["verdict"] for x in result["locks"]} == {
        "locks[0]": "gone", "locks[1]": "new"}
    assert "locks[1]: a new lock" in done.stderr
    assert diff(product, first, second, "--lock=[0]")["verdict"] == "better"


def test_a_hung_process_is_worse_though_it_waits_less(product):
    [(busy, _)] = loads(product, [20000])
    host = product.start(product.host("tunable_load"), "sleep", 100, 2, 100, 100 * 10**6,
                         env=product.environment(preload=True))

    def regression():
        product.call("snapshot", host.pid, "-o", "hung", status=None)
        done = product.call("diff", busy, "hung", "--fail-above=5000", status=None)
        return done.returncode == 1 and done

    done = wait_until(regression, "the hang to show")
    assert "Verdict: worse" in done.stdout and "locks[0]: a thread is stuck" in done.stderr


@pytest.mark.parametrize("flags", [["-g"], ["-s"]])
def test_locks_and_stacks_match_across_a_rebuild(product, flags):
    source = (SOURCE / "examples/session_store.c").read_text()
    padding = "char padding[9000] = {1};\nint shift(int x) { return padding[x] * x; }\n"
    profiles = []
    for text in (source, padding + source):
        (product.scratch / "store.c").write_text(text)
        subprocess.run(["cc", "-O1", "-D_GNU_SOURCE", "-pthread", *flags, "store.c", "-o", "store"],
                       cwd=product.scratch, check=True)
        profiles.append(product.run("./store", 1, sampler="all")[0])
    locks = diff(product, *profiles)["locks"]
    shifted = [lock for lock in locks if lock["name_before"]]
    assert (len(locks), len(shifted)) == (2, 2 if "-s" in flags else 1)
    hottest = max(shifted, key=lambda lock: lock["wait"]["after_ns"])
    waiter = max(hottest["waiters"], key=lambda stack: stack["after_ns"])
    assert waiter["before_ns"] > 0


def test_several_runs_a_side_show_their_spread(product):
    def verdict(before_ms, after_ms):
        options = [f"--{side}={folded(product, f'{side}{i}', get=ms * 10**6)}"
                   for side, runs in (("before", before_ms), ("after", after_ms))
                   for i, ms in enumerate(runs)]
        return diff(product, *options)["verdict"]

    assert verdict([20, 900, 30, 400], [1, 0, 1, 0]) == "better"  # on one side only
    assert verdict([100], [135]) == "inconclusive"
    assert verdict([100, 102, 98, 100], [135, 133, 137, 135]) == "worse"
    assert verdict([100], [200]) == "worse"
    assert verdict([20, 250, 30, 100], [400, 50, 300, 50]) == "inconclusive"


def test_text_and_markdown_explain_the_same_locks(product):
    same = {f"same{n}": 10**9 for n in range(8)}
    before = folded(product, "a", **same, **{f"up{n}": 10**9 for n in range(5)})
    after = folded(product, "b", **same, **{f"up{n}": (9 - n) * 10**9 for n in range(5)})
    for options, explained, rest in [([], 3, "3 more, unchanged"), (["--top=6"], 5, "7 more, un"),
                                     (["--top=2"], 2, "11 more, of which 3 changed")]:
        for style in ("text", "markdown"):
            text = product.call("diff", before, after, "--format", style, *options).stdout
            assert re.findall(r"(\w+\d)`?: \w+\n", text) == [f"up{n}" for n in range(explained)]
            assert rest in text


def test_foreign_profiles_say_what_they_lack(product):
    before, after = folded(product, "a", get=10**9), folded(product, "b", get=4 * 10**9)
    result = diff(product, before, after)
    assert (result["verdict"], result["total"]["per"]) == ("worse", "profile")
    assert "no intervals" in " ".join(result["notes"])
    assert "how long it ran" in " ".join(result["notes"])
    assert diff(product, before, after, "--work=1:4")["verdict"] == "inconclusive"


@pytest.mark.parametrize("style", ["text", "json", "markdown", "html"])
def test_hostile_names_stay_text(product, style):
    for name, wait_ns in (("a", 10**9), ("b", 10**10)):
        (product.scratch / name).write_bytes(b"main;%s\xff %d\n" % (HOSTILE.encode(), wait_ns))
    product.call("diff", "a", "b", "--format", style, "-o", "out")
    text = (product.scratch / "out").read_text(encoding="utf-8")
    assert "\x1b" not in text and "team" in text
    if style != "text":
        assert "<b>|" not in text
    if style == "markdown":
        assert "@team" not in text and "*x*" not in text
        assert {line.count("|") for line in text.splitlines() if line.startswith("|")} == {5, 7}


def test_an_empty_profile_never_passes_for_a_fix(product):
    empty, _ = product.run("true")
    [(busy, _)] = loads(product, [20000])
    assert "empty" in product.call("diff", busy, empty, status=2).stderr
    assert "empty" in product.call("diff", empty, busy, "--fail-above=10", status=1).stdout
    other = folded(product, "other", get=10**9)
    assert "nothing in common" in product.call("diff", busy, other, status=2).stderr


@pytest.mark.parametrize("arguments, message", [
    (["a"], "one profile before and one after"),
    (["a", "a", "a"], "--before"),
    (["a", "missing"], "missing"),
    (["a", "a", "--format=xml"], "choose text"),
    (["a", "a", "--per=work"], "--work"),
    (["a", "a", "--per=acquisition"], "count acquisitions"),
    (["a", "a", "--work=5"], "for each profile"),
    (["a", "a", "--work=5:0"], "positive"),
    (["a", "a", "--work=5,5:5"], "1 before the colon"),
    (["a", "a", "--fail-above=nan"], "percentage"),
    (["a", "a", "--fail-above=-1"], "percentage"),
    (["a", "a", "--frame=absent"], "matches the filters"),
    (["a", "a", "-o", "no/such/file"], "no/such/file"),
])
def test_bad_input_is_named(product, arguments, message):
    folded(product, "a", get=10**9)
    done = product.call("diff", *arguments, status=2)
    assert message in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
