"""Python's threaded web servers, each with an application whose holder can be made slow."""
import sys
from collections.abc import Sequence

from daemons import WebServer
from programs import find_program
from scoring import Truth
from servers import LOOPBACK
from subject import Watch, background

THREADS = 4
APPLICATION = """
import os, threading, time
prices_lock = threading.Lock()

def fetch_prices():
    time.sleep(0.01)

def application(environ, start_response):
    with prices_lock:
        if os.path.exists("slow"):
            fetch_prices()
    time.sleep(0.02)
    start_response("200 OK", [("Content-Length", "2")])
    return [b"ok"]
"""


class PythonServer(WebServer):
    trials: Sequence[str] = ("idle", "served", "slow_holder")

    def served(self, watch: Watch) -> Truth:
        with background(*self.requests(THREADS)):
            watch()
        return Truth()

    def slow_holder(self, watch: Watch) -> Truth:
        self.write("slow", "")
        self.served(watch)
        return Truth(1, code="application")


class Gunicorn(PythonServer):
    def command(self) -> Sequence[object]:
        self.write("shop.py", APPLICATION)
        return [find_program("gunicorn"), "--threads", THREADS, "--bind",
                f"{LOOPBACK}:{self.port}", "shop:application"]


class Waitress(PythonServer):
    def command(self) -> Sequence[object]:
        self.write("shop.py", APPLICATION)
        return [sys.executable, "-m", "waitress", f"--threads={THREADS}",
                f"--listen={LOOPBACK}:{self.port}", "shop:application"]


SUBJECTS = [Gunicorn, Waitress]
