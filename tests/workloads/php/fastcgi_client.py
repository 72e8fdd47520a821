"""Sends requests to php-fpm, for each script in turn. Usage: SOCKET COUNT SCRIPT..."""

import socket
import struct
import sys

BEGIN_REQUEST, PARAMS, STDIN = 1, 4, 5
RESPONDER = 1


def record(kind, body):
    return struct.pack("!BBHHH", 1, kind, 1, len(body), 0) + body


def request(script):
    pairs = {b"SCRIPT_FILENAME": script.encode(), b"REQUEST_METHOD": b"GET"}
    params = b"".join(struct.pack("!II", len(name) | 1 << 31, len(value) | 1 << 31) + name + value
                      for name, value in pairs.items())
    return (record(BEGIN_REQUEST, struct.pack("!H6x", RESPONDER)) + record(PARAMS, params) +
            record(PARAMS, b"") + record(STDIN, b""))


def main():
    requests = [request(script) for script in sys.argv[3:]]
    for number in range(int(sys.argv[2])):
        with socket.socket(socket.AF_UNIX) as server:
            server.connect(sys.argv[1])
            server.sendall(requests[number % len(requests)])
            answer = b"".join(iter(lambda: server.recv(65536), b""))
        if b"served" not in answer:
            sys.exit(f"request {number} failed: {answer[:400]!r}")


main()
