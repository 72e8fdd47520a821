"""Serves that many requests to itself, and prints the CPU time of its whole process."""

import dataclasses
import io
import json
import logging
import sqlite3
import string
import sys
import time
import urllib.parse
from email.parser import HeaderParser

PAGE = string.Template("<h1>$title</h1><ul>$items</ul>")
log = logging.getLogger("shop")
database = sqlite3.connect(":memory:")


@dataclasses.dataclass
class Item:
    id: int
    name: str
    price: float

    def render(self):
        return f"<li>{self.name.title()}: {self.price:.2f}</li>"


def handle(request):
    line, _, rest = request.partition("\n")
    headers = HeaderParser().parsestr(rest)
    url = urllib.parse.urlsplit(line.split()[1])
    query = urllib.parse.parse_qs(url.query)
    rows = database.execute("SELECT * FROM items WHERE id > ? LIMIT 12", query["after"])
    items = [Item(*row) for row in rows]
    log.info("%s for %s", url.path, headers["Host"])
    page = PAGE.substitute(title=url.path, items="".join(item.render() for item in items))
    return json.dumps({"page": page, "items": [dataclasses.asdict(item) for item in items]})


def main(count):
    logging.basicConfig(stream=io.StringIO(), level=logging.INFO)
    database.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name, price)")
    database.executemany("INSERT INTO items VALUES (?, ?, ?)",
                         [(number, f"item {number}", number / 7) for number in range(500)])
    for number in range(count):
        handle(f"GET /items?after={number % 400}&q=a%20b HTTP/1.1\nHost: shop\nAccept: */*\n\n")
    print(time.process_time())


main(int(sys.argv[1]))
