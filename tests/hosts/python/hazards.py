"""hazards.py CASE: waits for locks wherever the interpreter's state is odd, then prints "done"."""
import atexit
import os
import sys
import threading
import time

CONTEND = """
import threading, time
shared_lock = threading.Lock()
def contend(rounds=10):
    for _ in range(rounds):
        with shared_lock:
            time.sleep(0.002)
        time.sleep(0)
def in_threads(function=contend):
    threads = [threading.Thread(target=function) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
"""
exec(CONTEND, scope := {})
contend, in_threads = scope["contend"], scope["in_threads"]


def start_up():
    for _ in range(5):
        assert os.spawnl(os.P_WAIT, sys.executable, sys.executable, "-S", "-c",
                         CONTEND + "in_threads()") == 0


def finalisation():
    class Late:
        def __del__(self, sleep=time.sleep):
            sleep(0.05)

    sys.late = Late()
    atexit.register(contend)
    for _ in range(4):
        threading.Thread(target=contend, args=[10**9], daemon=True).start()


def fork():
    threading.Thread(target=contend, args=[200]).start()
    for _ in range(5):
        if (child := os.fork()) == 0:
            exec(CONTEND + "in_threads()", {})
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0


def subinterpreters():
    interpreters = __import__("_interpreters" if sys.version_info >= (3, 13)
                              else "_xxsubinterpreters")

    def visit():
        for _ in range(3):
            guest = interpreters.create()
            interpreters.run_string(guest, "import time\nfor _ in range(20): time.sleep(0.001)")
            interpreters.destroy(guest)

    (busy := threading.Thread(target=in_threads)).start()
    visit()
    busy.join()


def recursion():
    def descend(depth=900):
        return descend(depth - 1) if depth else contend()

    in_threads(descend)


def generators():
    def inner():
        yield contend(2)

    def outer():
        for _ in range(5):
            yield from inner()

    in_threads(lambda: list(outer()))


def code_that_is_freed():
    def rename():
        for number in range(30):
            exec(f"def made_{number}(): contend(1)\nmade_{number}()", {"contend": contend})

    in_threads(rename)


def embedded():
    print(CONTEND + "in_threads()\n#", end="")


globals()[sys.argv[1]]()
print("done")
