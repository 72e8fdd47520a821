"""Scenes in which each function's name tells the labels that its samples must have.
Usage: context.py SCENE"""

import asyncio
import contextvars
import enum
import sys
import threading
import uuid

request = contextvars.ContextVar("request")
other = contextvars.ContextVar("größe")


def burn(rounds):
    for _ in range(rounds):
        pass


def define(source, name, number):
    scope = dict(globals())
    exec(source.replace(name, f"{name}_{number}"), scope)
    return scope[f"{name}_{number}"]


TASK = """
async def job():
    for _ in range(2):
        burn(4000)
        await asyncio.sleep(0)
"""
PLAIN = """
def job(pause):
    for _ in range(2):
        burn(4000)
        pause()
"""


async def run_tasks(count=1000):
    started = []
    for number in range(count):
        request.set(f"r{number}")
        started.append(asyncio.create_task(define(TASK, "job", number)(), name=f"t{number}"))
    await asyncio.gather(*started)


def tasks():
    asyncio.run(run_tasks())


def uvloop_tasks():
    import uvloop
    uvloop.new_event_loop().run_until_complete(run_tasks())


def loops():
    threads = [threading.Thread(target=tasks) for _ in range(2)]
    for thread in threads:
        thread.start()


def threads():
    barrier = threading.Barrier(200)

    def serve(number, job):
        request.set(f"r{number}")
        job(barrier.wait)

    for number in range(barrier.parties):
        threading.Thread(target=serve, args=(number, define(PLAIN, "job", number))).start()


def greenlets():
    import greenlet

    def serve(number):
        request.set(f"r{number}")
        define(PLAIN, "job", number)(main.switch)

    main = greenlet.getcurrent()
    started = [greenlet.greenlet(serve) for _ in range(1000)]
    for _ in range(3):
        for number, one in enumerate(started):
            one.switch(number)


class Tenant:
    pass


class Colour(str, enum.Enum):
    RED = "red"


VALUES = [
    "plain", "café", "日本", "🔥", b"raw", 0, -7, 2**100, 2**128, True, False, None, 0.1, 3.0,
    uuid.UUID(int=0x0123456789ABCDEF0FEDCBA987654321), Tenant(), Colour.RED,
    "a\nb\x1b[2J\0", "x" * 5000, "",
]


async def unnamed():
    burn(600000)


def values():
    # So many make a trie of several levels, with both kinds of node.
    for number in range(100):
        contextvars.ContextVar(f"request{number}").set(number)
    contextvars.ContextVar("pid").set("forged")
    other.set("L")
    for number, value in enumerate(VALUES):
        request.set(value)
        define("def value(): burn(600000)", "value", number)()
    asyncio.run(unnamed())
    define("def value(): burn(600000)", "value", "after")()


def values_and_tasks():
    contextvars.Context().run(values)
    tasks()


def grows():
    request.set("r0")
    other.set("L")
    return b"x" * (32 << 20)


def parked():
    async def block():
        request.set("r0")
        print("parked", flush=True)
        sys.stdin.read()

    async def main():
        await asyncio.create_task(block(), name="t0")

    asyncio.run(main())


def twins():
    async def wait():
        burn(2000000)
        asyncio.get_running_loop().call_soon(lambda: print("parked", flush=True))
        await asyncio.sleep(1000)

    request.set("r0")
    other.set("L")
    contextvars.ContextVar("request").set("r1")
    contextvars.ContextVar("größe").set("L")
    asyncio.run(wait())


INNER = """
import asyncio, contextvars
def inner():
    for _ in range(2000000):
        pass
async def main():
    asyncio.current_task().set_name("inner")
    inner()
request = contextvars.ContextVar("request")
request.set("inner")
asyncio.run(main())
"""


def nested():
    from concurrent import interpreters

    async def outer():
        asyncio.current_task().set_name("outer")
        request.set("outer")
        other.set("L")
        interpreters.create().exec(INNER)
        burn(2000000)

    asyncio.run(outer())


def crowded():
    from concurrent import interpreters

    interpreters.create().exec("""
import contextvars, time
for number in range(8000):
    contextvars.ContextVar(str(number)).set(number)
end = time.thread_time() + 0.15
while time.thread_time() < end:
    pass
""")


globals()[sys.argv[1]]()
