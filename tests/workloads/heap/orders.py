"""Handles requests for orders. With the argument `leak`, it keeps a note of each for ever."""

import io
import json
import logging
import sqlite3
import sys
import urllib.parse

notes = []
database = sqlite3.connect(":memory:")
database.execute("create table items (id integer primary key, name text, price real)")
database.executemany("insert into items values (?, ?, ?)",
                     ((i, f"item {i}", i / 7) for i in range(1000)))
log = io.StringIO()
logging.basicConfig(stream=log, level=logging.INFO)


def remember(number, body):
    notes.append({"number": number, "start": body[:400], "end": body[-400:]})
    if sys.argv[1] != "leak":
        notes.clear()


def handle(number):
    url = urllib.parse.urlparse(f"http://shop.invalid/orders?first={number % 900}&count=40")
    query = urllib.parse.parse_qs(url.query)
    rows = database.execute("select * from items where id >= ? limit ?",
                            (int(query["first"][0]), int(query["count"][0])))
    body = json.dumps([dict(zip(("id", "name", "price"), row)) for row in rows])
    logging.info("order %d has %d items", number, len(json.loads(body)))
    log.truncate(log.seek(0))
    return body


for request in range(4000 * int(sys.argv[2] if len(sys.argv) > 2 else 1)):
    remember(request, handle(request))
