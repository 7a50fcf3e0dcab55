"""`lockprof top` on a pseudo-terminal, read through a terminal emulator, and on a pipe."""
import fcntl
import os
import re
import select
import signal
import struct
import termios
import time

import pyte
import pytest

from product import duration_in, wait_until


class Terminal:
    def __init__(self, product, *arguments, **environment):
        self.master, self.slave = os.openpty()
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.resize(80, 24)
        self.modes = termios.tcgetattr(self.slave)
        self.process = product.start(
            product.command, "top", "--interval=0.1", *arguments,
            env={**product.environment(), "TERM": "linux", "NO_COLOR": "", **environment},
            stdin=self.slave, stdout=self.slave, stderr=self.slave, start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def text(self):
        while select.select([self.master], [], [], 0)[0]:
            data = os.read(self.master, 65536)
            self.output += data
            self.stream.feed(data)
        return "\n".join(self.screen.display)

    def expect(self, pattern):
        return wait_until(lambda: re.search(pattern, self.text(), re.DOTALL), pattern)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def finish(self):
        wait_until(lambda: self.text() and self.process.poll() is not None, "top to end")
        self.text()
        assert termios.tcgetattr(self.slave) == self.modes and not self.screen.cursor.hidden
        return self.process.returncode


def start_load(product, holds_us=(20000, 100)):
    host = product.start(product.host("tunable_load"), "sleep", 600, 4, 100, *holds_us,
                         env=product.environment(preload=True, sampler="all"))
    wait_until(lambda: product.call("snapshot", host.pid, "-o", "/dev/null", status=None)
               .returncode == 0, "the host's segment")
    return host


def test_browsing_locks_and_their_stacks(product):
    host = start_load(product)
    terminal = Terminal(product, host.pid, "--window=3600")
    terminal.expect(rf"process {host.pid}.*overhead.*locks\[0\].*locks\[1\].*q quit")
    terminal.expect(r"waits in progress: \d.* for locks\[0\]")
    terminal.press("\r")
    terminal.expect(r"locks\[0\] \(mutex.*holders.*update_record \(tunable_load.c:\d+\).*waiters")
    terminal.press("\x1b")
    terminal.expect("enter stacks")
    terminal.press("\x1b[B\r")
    terminal.expect(r"locks\[1\] \(mutex")
    terminal.press("p")
    terminal.expect("paused")
    terminal.press("q")
    assert terminal.finish() == 0


def test_resizing_and_the_end_of_the_process(product):
    host = start_load(product)
    terminal = Terminal(product, host.pid, NO_COLOR="1", COLUMNS="70", LINES="20")
    terminal.expect(r"locks\[0\]")
    terminal.resize(12, 2)
    terminal.expect(r"^\d\d:\d\d:\d\d[^\n]*\n q quit")
    terminal.resize(140, 40)
    terminal.expect(r"top holder.*(\n *){18}\n q quit[^\n]*$")
    host.kill()
    terminal.expect(rf"process {host.pid} has ended.*locks\[0\]")
    assert {cell.fg for line in terminal.screen.buffer.values() for cell in line.values()} == {
        "default"}
    terminal.press("q")
    assert terminal.finish() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal(product, number):
    terminal = Terminal(product)
    terminal.expect("no profiled process.*q quit")
    terminal.process.send_signal(number)
    assert terminal.finish() == -number


def test_processes_come_and_go(product):
    terminal = Terminal(product, "--window=1")
    terminal.expect("no profiled process")
    first, second = start_load(product), start_load(product, holds_us=(0, 20000))
    terminal.expect(rf"2 profiled processes.*{first.pid} locks\[0\]")
    terminal.expect(rf"{second.pid} locks\[1\]")
    first.kill()
    terminal.expect(rf"process {second.pid}:")


def test_plain_lines_come_in_blocks(product):
    host = start_load(product)
    text = product.call("top", host.pid, "--interval=0.05", "--iterations=3").stdout
    assert text.count(f"process {host.pid}") == 3
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= 100


def test_plain_lines_end_with_the_process_and_its_true_rate(product):
    before_start_s = time.monotonic()
    host = start_load(product, holds_us=(2000,))
    after_start_s = time.monotonic()
    path = product.scratch / "lines"
    with path.open("w") as lines:
        top = product.start(product.command, "top", host.pid, "--interval=0.1", "--window=3600",
                            stdout=lines)
    wait_until(lambda: path.read_text().count("\nlocks[0] ") >= 8, "some blocks")
    least_s = time.monotonic() - after_start_s
    host.kill()
    assert top.wait(60) == 0
    most_s = time.monotonic() - before_start_s

    last_block = path.read_text().split("has ended")[1]
    covered_s = duration_in(last_block) / 1e9
    rate_ns = duration_in(last_block.split("\nlocks[0] ")[1])
    # The slack is for figures of three digits.
    assert 0.99 * least_s < covered_s < 1.01 * most_s
    waited_ns = product.report(product.snapshot(host.pid))["totals"]["wait_ns"]["value"]
    assert rate_ns * covered_s == pytest.approx(waited_ns, rel=0.011)
    assert "lockprof snapshot" in product.call("top", host.pid, status=2).stderr


def test_a_dumb_terminal_gets_plain_lines(product):
    terminal = Terminal(product, "--iterations=1", TERM="dumb")
    assert terminal.finish() == 0
    assert b"no profiled process" in terminal.output and b"\x1b" not in terminal.output


@pytest.mark.parametrize("arguments, message", [
    (["x"], "process id"), (["1", "2"], "usage"), (["--interval=0"], "--interval"),
    (["--window=nan"], "--window"), (["--iterations=-1"], "--iterations"),
    pytest.param([os.getpid(), "--set=observe=off"], str(os.getpid()), id="not profiled"),
])
def test_bad_input_is_named(product, arguments, message):
    assert message in product.call("top", *arguments, status=2).stderr
