"""Makes known numbers of calls. Each counted function's name starts with `hit`."""

import asyncio
import contextvars
import cProfile
import multiprocessing
import os
import pstats
import signal
import sys
import threading
import types


def hit():
    pass


def repeat(count):
    for _ in range(count):
        hit()


def rarely():
    repeat(3)


def often():
    repeat(100_000)


def hit_generator():
    yield 1
    yield 2


async def hit_coroutine():
    await asyncio.sleep(0)
    await asyncio.sleep(0)


@types.coroutine
def hit_copied():
    yield


def hit_raising(value):
    try:
        raise KeyError(value)
    except KeyError as error:
        return error.__traceback__.tb_lineno - hit_raising.__code__.co_firstlineno


def hit_recursive(depth):
    return depth and hit_recursive(depth - 1)


def hit_key(item):
    return -item


class Cart:
    def __init__(self):
        hit()


def builtins():
    import zlib
    items = []
    for number in range(5000):
        items.append(len(items) + isinstance(number, int))
        zlib.crc32(b"")
    sorted(items[:7], key=hit_key)


def kinds():
    rarely()
    often()
    for _ in range(500):
        Cart()
        list(hit_generator())
        hit_generator().close()
        list(hit_copied())
        assert hit_raising(1) == 2
        assert ...
    asyncio.run(hit_coroutine())
    hit_recursive(200)
    builtins()
    for number in range(300):
        exec(f"def hit_made_{number % 2}(): pass\nhit_made_{number % 2}()", {})
    threads = [threading.Thread(target=repeat, args=(50_000,), name=f"worker-{number}")
               for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def profiled():
    """The program's own profiler and tracer see what they would have seen."""
    profile = cProfile.Profile()
    profile.runcall(repeat, 70)
    assert [row[1] for key, row in pstats.Stats(profile).stats.items() if key[2] == "hit"] == [70]
    events = []

    def trace(frame, event, _):
        events.append((event, frame.f_lineno - frame.f_code.co_firstlineno))
        return trace

    sys.settrace(trace)
    hit()
    sys.settrace(None)
    assert events == [("call", 0), ("line", 1), ("return", 1)], events


def in_child(count, end):
    pid = os.fork()
    if not pid:
        repeat(count)
        end()
    os.waitpid(pid, 0)


def family():
    """Each process makes a different power of ten."""
    repeat(1)
    in_child(10, lambda: os._exit(0))
    in_child(100, lambda: os.kill(os.getpid(), signal.SIGKILL))
    in_child(1000, lambda: os.execv(sys.executable, [sys.executable, __file__, "after_exec"]))
    worker = multiprocessing.get_context("spawn").Process(target=repeat, args=(100_000,))
    worker.start()
    worker.join()


def after_exec():
    repeat(10_000)


def greenlets():
    import greenlet

    def left():
        for _ in range(30):
            hit()
            other.switch()

    def right():
        while True:
            hit()
            hit()
            first.switch()

    first, other = greenlet.greenlet(left), greenlet.greenlet(right)
    first.switch()


def tenants():
    tenant = contextvars.ContextVar("tenant", default="unset")

    async def serve(number):
        tenant.set(number)
        for _ in range(number):
            hit()
            await asyncio.sleep(0)

    async def main():
        await asyncio.gather(*map(serve, range(1, 41)))
        hit()
        tenant.set("one")
        contextvars.ContextVar("tenant").set("another")
        repeat(7)

    asyncio.run(main())


def requests():
    """Each request learns its route only after it has made its calls."""
    import hotwalk

    async def app(scope, receive, send):
        with hotwalk.labels(size=scope["count"]):
            for _ in range(scope["count"]):
                hit()
                await asyncio.sleep(0)
        scope["found"] = scope["path"]
        await send({"type": "http.response.start", "status": 200})

    async def send(message):
        pass

    def serve(path, count):
        scope = {"type": "http", "method": "GET", "path": path, "count": count}
        return hotwalk.asgi(app, route=lambda scope: scope.get("found"))(scope, None, send)

    async def main():
        await asyncio.gather(*(serve(*kind) for kind in [("slow", 201), ("fast", 2)] * 50))

    asyncio.run(main())
    repeat(5)


def started():
    import hotwalk
    repeat(1)
    hotwalk.start()
    repeat(20)
    hotwalk.stop()
    repeat(4000)


class Cursor:
    def execute(self, sql, then=hit):
        then()
        return lambda: sql  # so that it is kept in a cell


def queries():
    cursor = Cursor()
    for count, sql in enumerate(["SELECT 1", "SELECT *\n  FROM é;\x1b[2J", b"raw", -7, None, 2.5,
                                 [], "x" * 5000], 1):
        for _ in range(count):
            cursor.execute(sql)


def many_queries():
    for number in range(25_000):
        Cursor().execute(number)


def parked():
    def wait():
        print("ready", flush=True)
        while True:
            pass

    def outer(sql, user):
        Cursor().execute("SELECT 'né'", wait)

    outer("no", user=7)


def in_steps():
    """Makes each line's number of calls, and echoes it."""
    for line in sys.stdin:
        repeat(int(line))
        print(line, end="", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
