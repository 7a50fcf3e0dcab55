"""Names in real profiles: right where they can be known, and never those of another build."""
import json
import os
import re
import subprocess

import pytest

from product import SOURCE, find_program, lock_named

SUBJECTS = SOURCE / "tests/symbols"
OTHER_NAMES = ["-DLOCK=queue", "-DWAITER=enqueue"]


def build(path, *flags):
    main = [] if "-shared" in flags else [SUBJECTS / "contend_main.c"]
    subprocess.run(["gcc", "-O2", "-g", "-pthread", *flags, SUBJECTS / "contend.c", *main,
                    "-o", path], check=True)
    return path


def profile(product, *command):
    path = product.new_profile_path()
    done = product.call("run", "-o", path, "--set=sampler=all", "--", *command, input="")
    return product.report(path), done.stdout


def start_and_contend(product, program):
    host = product.start(program, env=product.environment(preload=True, sampler="all"),
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert host.stdout.readline() == "done\n"
    return host


def waiter_of(report, name):
    return lock_named(report, name)["waiters"][0]["stack"][-1]


def assert_only_offsets(report):
    lock = report["locks"][0]
    assert re.fullmatch(r"app\+0x[0-9a-f]+", lock["name"])
    assert re.fullmatch(r"app\+0x[0-9a-f]+", lock["waiters"][0]["stack"][-1])


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-Wl,-z,max-page-size=0x200000"]])
def test_names_do_not_depend_on_the_layout(product, tmp_path, flags):
    report, _ = profile(product, build(tmp_path / "app", *flags))
    assert waiter_of(report, "cache.mutexes[2]") == "look_up"
    assert len(report["locks"][0]["waiters"][0]["stack"]) == 3  # under libc's two frames


def test_a_stripped_program_gets_offsets_until_its_debug_file_is_there(product, tmp_path):
    app = build(tmp_path / "app")
    subprocess.run("objcopy --only-keep-debug app app.debug && strip app && "
                   "objcopy --add-gnu-debuglink=app.debug app && mv app.debug away",
                   shell=True, check=True, cwd=tmp_path)
    report, _ = profile(product, app)
    assert_only_offsets(report)
    assert "is stripped" in json.dumps(report)

    (tmp_path / "away").rename(tmp_path / "app.debug")
    report, _ = profile(product, app)
    assert waiter_of(report, "cache.mutexes[2]") == "look_up"


def test_a_library_loaded_where_another_was_has_its_own_names(product, tmp_path):
    first = build(tmp_path / "first.so", "-shared", "-fPIC")
    second = build(tmp_path / "second.so", "-shared", "-fPIC", *OTHER_NAMES)
    # The first round lets libc map what it keeps for threads.
    report, output = profile(product, build(tmp_path / "app"), first, first, second)
    addresses = output.split()
    assert addresses[1] == addresses[2]
    assert waiter_of(report, "cache.mutexes[2]") == "look_up"
    assert waiter_of(report, "queue.mutexes[2]") == "enqueue"
    assert lock_named(report, "cache.mutexes[2]")["acquisitions"]["value"] == 20
    assert lock_named(report, "queue.mutexes[2]")["acquisitions"]["value"] == 10


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_replaced_program_keeps_its_names_while_it_lives(product, tmp_path, build_id):
    app = build(tmp_path / "app", f"-Wl,--build-id={build_id}")
    host = start_and_contend(product, app)
    build(tmp_path / "new", f"-Wl,--build-id={build_id}", *OTHER_NAMES).rename(app)
    report = product.report(product.snapshot(host.pid))
    assert waiter_of(report, "cache.mutexes[2]") == "look_up"


def test_a_replaced_program_that_has_died_gets_offsets_and_a_note(product, tmp_path):
    app = build(tmp_path / "app")
    host = start_and_contend(product, app)
    host.kill()
    host.wait()
    build(app, *OTHER_NAMES)
    report = product.report(product.snapshot(host.pid))
    assert_only_offsets(report)
    assert "replaced by another build" in json.dumps(report)


def run_script(product, script, *launcher, **settings):
    """`linger` keeps a host alive for longer than `run` takes to notice one."""
    command = [*launcher, "sh", "-ec", "linger() { read -r _; sleep 1; }; mkfifo pipe; " + script]
    return product.report(product.run(*command, sampler="all", **settings)[0])


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_run_names_a_program_that_was_deleted(product, tmp_path, build_id):
    build(tmp_path / "app", f"-Wl,--build-id={build_id}")
    report = run_script(product, "./app <pipe | { linger; rm app; } 3>pipe", observe="off")
    assert waiter_of(report, "cache.mutexes[2]") == "look_up"


def test_run_names_a_program_in_a_mount_namespace_and_lets_its_mount_go(product, tmp_path):
    build(tmp_path / "app")
    subprocess.run("objcopy --only-keep-debug app app.debug && strip app && mkdir inside && "
                   "objcopy --add-gnu-debuglink=app.debug app",
                   shell=True, check=True, cwd=tmp_path)
    script = ("mount -t tmpfs tmpfs inside; mv app app.debug inside; "
              "inside/app <pipe | linger 3>pipe; umount inside")
    unshare = [find_program("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), "-m"]
    report = run_script(product, script, *unshare, target_overhead="15%")
    assert waiter_of(report, "cache.mutexes[2]") == "look_up"
