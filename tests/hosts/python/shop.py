"""shop.py serve HOLD_S | load SECONDS: a server on shop.sock, whose requests share a lock."""
import os
import socket
import socketserver
import sys
import threading
import time

stock_lock = threading.Lock()


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            with stock_lock:
                time.sleep(float(sys.argv[2]))
            time.sleep(0.004)
            self.wfile.write(line)


def ask(latencies, end):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect("shop.sock")
        while (began := time.monotonic()) < end:
            client.sendall(b"\n")
            client.recv(1)
            latencies.append(time.monotonic() - began)


if sys.argv[1] == "serve":
    server = socketserver.ThreadingUnixStreamServer(f"{os.getpid()}.sock", Handler)
    os.rename(server.server_address, "shop.sock")
    server.serve_forever()
assert "lockprof" not in os.environ.get("LD_PRELOAD", "")
seen, until = [], time.monotonic() + float(sys.argv[2])
clients = [threading.Thread(target=ask, args=[seen, until]) for _ in range(4)]
for each in clients:
    each.start()
for each in clients:
    each.join()
print(f"served {len(seen)} in {1e3 * sum(seen) / len(seen):.3f} ms each")
