"""Names from .gnu_debugdata, debuginfod and perf maps, and the notes where those fail."""
import http.server
import os
import re
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from product import free_port, lock_named
from test_symbols import SUBJECTS, assert_only_offsets, build, profile, waiter_of


def shell(command, directory):
    return subprocess.run(command, shell=True, check=True, cwd=directory, text=True,
                          stdout=subprocess.PIPE).stdout


@pytest.fixture
def stripped(tmp_path):
    build(tmp_path / "app")
    shell("objcopy --only-keep-debug app full && strip app", tmp_path)
    return tmp_path / "app"


@pytest.fixture
def debug_server(monkeypatch, tmp_path):
    """Call it with a port."""
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    return lambda port: monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")


def test_gnu_debugdata_names_functions(product, stripped):
    shell("objcopy -S --keep-symbol=look_up full mini && xz mini && cp app damaged && "
          "objcopy --add-section .gnu_debugdata=mini.xz app", stripped.parent)
    report, _ = profile(product, stripped)
    assert report["locks"][0]["waiters"][0]["stack"][-1] == "look_up"
    assert "offsets stand in for variables" in " ".join(report["notes"])

    shell("truncate -s -40 mini.xz && objcopy --add-section .gnu_debugdata=mini.xz damaged app",
          stripped.parent)
    assert_only_offsets(profile(product, stripped)[0])


def test_zstd_sections_give_names_or_a_note(product, tmp_path):
    app = build(tmp_path / "app")
    shell("objcopy --compress-debug-sections=zstd app", tmp_path)
    report, _ = profile(product, app)
    has_members = report["locks"][0]["name"] == "cache.mutexes[2]"
    assert has_members != ("compressed with zstd" in " ".join(report["notes"]))
    assert waiter_of(report, "cache") == "look_up"


@pytest.mark.parametrize("served", ["full", "other"])
def test_debuginfod_gives_names_of_the_right_build_only(product, stripped, debug_server, served):
    build(stripped.parent / "other", "-DLOCK=queue")
    build_id = re.search(r"Build ID: (\w+)", shell("readelf -n app", stripped.parent))[1]
    root = stripped.parent / "served"
    (root / "buildid" / build_id).mkdir(parents=True)
    (stripped.parent / served).rename(root / "buildid" / build_id / "debuginfo")
    with http.server.HTTPServer(("127.0.0.1", 0), lambda *request: (
            http.server.SimpleHTTPRequestHandler(*request, directory=root))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        debug_server(server.server_port)
        report, _ = profile(product, stripped)
        server.shutdown()
    if served == "full":
        assert waiter_of(report, "cache.mutexes[2]") == "look_up"
    else:
        assert_only_offsets(report)
    assert "DEBUGINFOD_URLS (" not in " ".join(report["notes"])


def test_a_refusing_debuginfod_costs_a_note(product, stripped, debug_server):
    debug_server(free_port())
    report, _ = profile(product, stripped)
    assert_only_offsets(report)
    assert "DEBUGINFOD_URLS (Connection refused)" in " ".join(report["notes"])


def test_a_silent_debuginfod_is_waited_for_once(product, stripped, debug_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        debug_server(silent.getsockname()[1])
        report, _ = profile(product, stripped)
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    assert_only_offsets(report)
    assert "no answer in 5 s" in " ".join(report["notes"])


def test_generated_code_is_named_from_its_perf_map(product, tmp_path):
    shell(f"gcc -O2 -pthread {SUBJECTS}/generated_main.c -o jit", tmp_path)
    host = product.start(tmp_path / "jit", env=product.environment(preload=True, sampler="all"),
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    place = host.stdout.readline().strip()

    def waiter():
        return lock_named(product.report(product.snapshot(host.pid)), "heap_lock")["waiters"][0]

    perf_map = Path(f"/tmp/perf-{host.pid}.map")
    try:
        perf_map.write_text(f"{place} replaced\nnonsense\n0x{place} JS:*check out\r\n{place} half")
        assert waiter()["stack"][-1] == "JS:*check out"
        host.communicate()
        assert waiter()["stack"][-1] == "JS:*check out"
        os.utime(perf_map, (0, 0))  # as if an earlier process with that id had left it
        assert "JS:*check out" not in waiter()["stack"]
    finally:
        perf_map.unlink()
