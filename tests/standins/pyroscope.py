#!/usr/bin/python3
"""A strict stand-in for Pyroscope's push API, with its default limits, on loopback.

It works in FOLDER. It writes `port` when it listens, one line of `attempts` for each request, and
for each profile that it accepts a line of JSON in `accepted` and a file N.pb.gz. While the file
`behaviour` exists, it holds a status to answer with, or "hang", or "drop" to close unanswered.
As "STATUS NAME" it fails only the series with that __name__, and accepts the others.
"""

import argparse
import base64
import gzip
import json
import re
import ssl
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

BURST_BYTES = 2 << 20
MAX_SAMPLES = 16000
MAX_DEPTH = 1000
MAX_LABELS = 30

# By __name__: the period's type, and the sample types that go with it.
TYPES = {
    "process_cpu": [("cpu:nanoseconds", ["samples:count", "cpu:nanoseconds"])],
    "wall": [("wall:nanoseconds", ["wall:nanoseconds", "blocking:nanoseconds",
                                   "await:nanoseconds"])],
    "memory": [("space:bytes", ["inuse_space:bytes", "alloc_space:bytes", "alloc_objects:count"]),
               ("cpu:nanoseconds", ["memory:bytes", "peak:bytes"])],
    "network": [("cpu:nanoseconds", ["sent:bytes", "received:bytes"])],
    "calls": [("cpu:nanoseconds", ["calls:count"])],
}

Message = dict[int, list[Any]]


class Refusal(Exception):
    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


def require(condition: object, why: str, status: int = 400) -> None:
    if not condition:
        raise Refusal(status, why)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        shift += 7
        at += 1
        if data[at - 1] < 0x80:
            return value, at


def read_message(data: bytes) -> Message:
    message: Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = read_varint(data, at)
        require(tag & 7 in (0, 2), "unexpected wire type")
        value, at = read_varint(data, at)
        if tag & 7 == 2:
            require(at + value <= len(data), "a field passes the end")
            message[tag >> 3].append(data[at:at + value])
            at += value
        else:
            message[tag >> 3].append(value)
    return message


def unpack(fields: list[Any]) -> Iterator[int]:
    for data in fields:
        at = 0
        while at < len(data):
            value, at = read_varint(data, at)
            yield value


def index_by_id(fields: list[Any]) -> dict[int, Message]:
    table = {entry[1][0]: entry for entry in map(read_message, fields)}
    require(len(table) == len(fields), "an id is used twice")
    return table


def check_profile(raw: bytes, labels: dict[str, str]) -> dict[str, Any]:
    """Returns the first value of each folded stack, and the total of each profile type."""
    profile = read_message(raw)
    strings = [text.decode() for text in profile[6]]
    require(strings[0] == "", "string 0 is not empty")

    def type_of(field: bytes) -> str:
        value_type = read_message(field)
        return f"{strings[value_type[1][0]]}:{strings[value_type[2][0]]}"

    name, period = labels["__name__"], type_of(profile[11][0])
    types = [type_of(field) for field in profile[1]]
    require((period, types) in TYPES[name] and (profile[12] or name != "process_cpu"),
            f"the types are not those of {name}")
    require("alloc_space:bytes" not in types or labels.get("__delta__") == "false",
            "allocations would be taken for running totals")
    require(-3600 < profile[9][0] / 1e9 - time.time() < 600, "outside the ingestion window")
    require(0 < len(profile[2]) <= MAX_SAMPLES, "no samples, or too many")

    locations, functions = index_by_id(profile[4]), index_by_id(profile[5])
    mappings = index_by_id(profile[3])
    require(all(id in mappings for each in locations.values() for id in each[2]), "no such mapping")
    names = {id: [strings[functions[read_message(line)[1][0]][2][0]] for line in location[4]]
             for id, location in locations.items()}
    stacks: dict[str, int] = defaultdict(int)
    totals: dict[str, int] = defaultdict(int)
    for sample in map(read_message, profile[2]):
        ids, values = list(unpack(sample[1])), list(unpack(sample[2]))
        for each, value in zip(types, values, strict=True):
            totals[f"{name}:{each}:{period}"] += value
        require(0 < len(ids) <= MAX_DEPTH, "a stack is empty, or would be cut")
        require(not sample[3], "a sample's label would make a series of its own")
        stacks[";".join(reversed([name for id in ids for name in names[id]]))] += values[0]
    return {"labels": labels, "stacks": stacks, "totals": totals}


def check_labels(pairs: list[dict[str, str]]) -> dict[str, str]:
    labels = {pair["name"]: pair["value"] for pair in pairs}
    require(len(labels) == len(pairs) <= MAX_LABELS, "duplicate labels, or too many")
    require(labels.get("__name__") in TYPES, "invalid metric name")
    require(labels.get("service_name"), "no service name")
    for name, value in labels.items():
        require(re.fullmatch(r"[A-Za-z_.][\w.]{0,1023}", name, re.ASCII), f"invalid label {name}")
        require(len(value.encode()) <= 2048, f"the value of {name} is too long")
    return labels


def check_request(body: bytes) -> list[tuple[dict[str, Any], bytes]]:
    accepted = []
    total_bytes = 0
    for series in json.loads(body)["series"]:
        labels = check_labels(series["labels"])
        for sample in series["samples"]:
            uuid.UUID(sample["ID"])
            compressed = base64.b64decode(sample["rawProfile"], validate=True)
            raw = gzip.decompress(compressed)
            total_bytes += len(raw)
            accepted.append((check_profile(raw, labels), compressed))
    require(accepted, "no profiles received")
    require(total_bytes <= BURST_BYTES, "the request is above the burst size", 429)
    return accepted


class Server(ThreadingHTTPServer):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.options = options
        self.lock = threading.Lock()
        self.profile_count = 0

    def append(self, name: str, line: str) -> None:
        with open(self.options.folder / name, "a", encoding="utf-8") as file:
            file.write(line + "\n")

    def keep(self, summary: dict[str, Any], compressed: bytes) -> None:
        with self.lock:
            self.profile_count += 1
            (self.options.folder / f"{self.profile_count}.pb.gz").write_bytes(compressed)
            self.append("accepted", json.dumps(summary))

    def behaviour(self) -> str:
        try:
            return str((self.options.folder / "behaviour").read_text().strip())
        except FileNotFoundError:
            return ""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Server

    def accept(self, body: bytes, failing_status: int, failing_name: str) -> None:
        options = self.server.options
        require(self.path == options.prefix + "/push.v1.PusherService/Push", "no such route", 404)
        require(self.headers["Content-Type"] == "application/json", "not JSON", 415)
        expected = options.auth and "Basic " + base64.b64encode(options.auth.encode()).decode()
        require(self.headers["Authorization"] == expected,
                f"wrong credentials: {self.headers['Authorization']}", 401)
        require(self.headers["X-Scope-OrgID"] == options.tenant, "wrong tenant", 401)
        try:
            profiles = check_request(body)
        except (LookupError, ValueError, TypeError, OSError) as error:
            raise Refusal(400, repr(error)) from error
        failures = []
        for index, (summary, compressed) in enumerate(profiles):
            if summary["labels"]["__name__"] == failing_name:
                failures.append(f"push series with index {index} and id - failed: as told")
            else:
                self.server.keep(summary, compressed)
        # Of an error with a code of its own, as a limit's is, Pyroscope gives only the cause.
        require(not failures or failing_status >= 500, "as told", failing_status)
        require(not failures, "; ".join(failures), failing_status)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        behaviour = self.server.behaviour()
        if behaviour in ("hang", "drop"):
            self.server.append("attempts", behaviour)
            while self.server.behaviour() == "hang":
                time.sleep(0.05)
            self.close_connection = True
            return
        status, answer = 200, "{}"
        try:
            failing_status, _, name = behaviour.partition(" ")
            require(not behaviour or name, "failing as told", int(failing_status or 0))
            self.accept(body, int(failing_status or 0), name)
        except Refusal as refusal:
            status, answer = refusal.status, json.dumps({"message": str(refusal)})
        self.server.append("attempts", f"{status} {answer}")
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--auth", metavar="USER:PASSWORD")
    parser.add_argument("--tenant")
    parser.add_argument("--prefix", default="", help="a path before the route")
    parser.add_argument("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
    options = parser.parse_args()
    server = Server(options)
    if options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*options.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    options.folder.mkdir(exist_ok=True)
    for name in ("attempts", "accepted"):
        (options.folder / name).touch()
    server.append("port", str(server.server_port))
    server.serve_forever()


if __name__ == "__main__":
    main()
