"""A WSGI application, and when run as a script, its clients."""
import http.client
import json
import socket
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

ROWS = [{"id": number, "name": f"item {number}"} for number in range(2000)]


def list_items():
    time.sleep(0.001)
    return json.dumps(ROWS).encode()


def export_items():
    time.sleep(0.001)
    return zlib.compress(repr(ROWS).encode())


def application(environ, start_response):
    body = list_items() if environ["PATH_INFO"] == "/list" else export_items()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]


def request(number):
    connection = http.client.HTTPConnection("localhost")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(sys.argv[1])
    connection.request("GET", "/list" if number % 2 else "/export")
    assert connection.getresponse().read()
    connection.close()


if __name__ == "__main__":
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(request, range(int(sys.argv[2]))))
