"""Usage: raw_socket.py [SOCKET]. A whole client with only a socket and msgpack, by docs/protocol.md."""

import os
import socket
import sys
from array import array
from itertools import accumulate

import msgpack

numbers = array("q", [3, 1, 4, 1, 5, 9, 2, 6])
view = [1, "i64", 0, len(numbers)]  # buffer, type, offset, count
with socket.socket(socket.AF_UNIX) as daemon, daemon.makefile("rb") as events:
    daemon.connect(sys.argv[1] if sys.argv[1:] else os.getenv("GPUPRIM_SOCKET", "/run/gpuprim/gpuprim.sock"))
    for request in (
        ["hello", {"version": 1}],
        ["create_buffer", {"id": 1, "size_bytes": 8 * len(numbers)}],
        ["write", {"out": view, "data": numbers.tobytes()}],
        ["scan", {"in": view, "out": view}],
        ["read", {"in": view}],
    ):
        frame = msgpack.packb(request)
        daemon.sendall(len(frame).to_bytes(4, "big") + frame)
    for _ in "welcome", "data":
        name, body = msgpack.unpackb(events.read(int.from_bytes(events.read(4), "big")))
        if name == "error":
            sys.exit(body["message"])
sums = array("q", body["data"]).tolist()
assert sums == list(accumulate(numbers))
print(*sums, "\nitertools agrees")
