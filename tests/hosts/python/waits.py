"""waits.py CASE SECONDS: threads that time their own waits, and print the sums as JSON."""
import concurrent.futures
import ctypes
import json
import logging
import multiprocessing
import queue
import sqlite3
import sys
import threading
import time

END = time.monotonic() + float(sys.argv[2])
waits = []
ledger_lock = threading.RLock()


def rounds(pause_s):
    while time.monotonic() < END:
        yield time.monotonic()
        time.sleep(pause_s)


def note(name, began):
    waits.append((name, time.monotonic() - began))


def together(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


class Cache:
    def __init__(self, lock):
        self._lock = lock

    def refresh(self):
        for began in rounds(0.01):
            with self._lock:
                note("Cache._lock", began)
                time.sleep(0.03)

    def look_up(self):
        for began in rounds(0.003):
            with self._lock:
                note("Cache._lock", began)


def audit():
    for began in rounds(0.02):
        ledger_lock.acquire()
        note("ledger_lock", began)
        time.sleep(0.02)
        ledger_lock.release()


def book():
    for began in rounds(0.003):
        with ledger_lock:
            note("ledger_lock", began)


def locks():
    cache = Cache(threading.Lock())
    together(cache.refresh, cache.look_up, cache.look_up, audit, book, book)


def processes():
    context = multiprocessing.get_context("fork")
    cache = Cache(context.Lock())
    holder = context.Process(target=cache.refresh)
    holder.start()
    cache.look_up()
    holder.join()


def gil():
    keeping_the_gil = ctypes.PyDLL(None)

    def crunch():
        for _ in rounds(0.02):
            keeping_the_gil.usleep(100000)

    def answer():
        while (began := time.monotonic()) < END:
            time.sleep(0.002)
            note("GIL", began + 0.002)

    together(crunch, answer)


def log():
    class SlowStream:
        def write(self, _):
            time.sleep(0.01)

    logging.basicConfig(stream=SlowStream())

    def complain():
        for _ in rounds(0.002):
            logging.error("again")

    together(complain, complain, complain)


def pool():
    connections = queue.Queue()
    connections.put("only")

    def request():
        for began in rounds(0.001):
            connection = connections.get()
            note("request", began)
            time.sleep(0.01)
            connections.put(connection)

    together(request, request, request, request)


def idle():
    jobs, done = queue.Queue(), threading.Event()

    def work():
        while jobs.get():
            pass

    def hand_out():
        with concurrent.futures.ThreadPoolExecutor(6) as workers:
            for _ in rounds(0.03):
                list(workers.map(time.sleep, [0.002] * 6))
                jobs.put(True)
        done.set()
        jobs.put(False)
        jobs.put(False)

    together(work, work, done.wait, hand_out)


def deadlock():
    stock_lock, both = threading.Lock(), threading.Barrier(2)

    def sell():
        with stock_lock:
            both.wait()
            ledger_lock.acquire()

    def count():
        with ledger_lock:
            both.wait()
            print(flush=True)
            stock_lock.acquire()

    together(sell, count)


def database(holder_type=threading.Thread):
    sqlite3.connect("shop.db").executescript(
        f"pragma journal_mode = {sys.argv[3]}; create table orders (id)").connection.close()

    def import_orders():
        connection = sqlite3.connect("shop.db", isolation_level=None)
        for _ in rounds(0.06):
            connection.execute("begin immediate")
            time.sleep(0.12)
            connection.execute("commit")

    def save_order():
        connection = sqlite3.connect("shop.db", isolation_level=None)
        for began in rounds(0.02):
            connection.execute("begin immediate")
            note("shop.db", began)
            connection.execute("commit")

    holder = holder_type(target=import_orders)
    holder.start()
    save_order()
    holder.join()


def database_of_processes():
    database(multiprocessing.get_context("fork").Process)


globals()[sys.argv[1]]()
print(json.dumps({name: 1e9 * sum(y for x, y in waits if x == name) for name in dict(waits)}))
