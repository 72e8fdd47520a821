"""Tasks that await in every way. Usage: awaits.py SCENE [uvloop|plain]"""

import asyncio
import contextvars
import itertools
import sys
import types

request = contextvars.ContextVar("request")
CROWD = 2000


async def leaf():
    await asyncio.sleep(1000)


async def second_leaf():
    await asyncio.Event().wait()


async def nests():
    request.set(-(2**70))
    await asyncio.sleep(0)
    await leaf()  # the line


async def joins():
    await asyncio.ensure_future(leaf())


async def gathers():
    await asyncio.gather(leaf(), asyncio.gather(second_leaf()), asyncio.sleep(0))


async def waits():
    await asyncio.wait([asyncio.ensure_future(leaf()), asyncio.ensure_future(second_leaf())])


async def times_out():
    await asyncio.wait_for(leaf(), 1000)


async def shields():
    await asyncio.shield(leaf())


async def groups():
    async with asyncio.TaskGroup() as group:
        group.create_task(leaf())
        group.create_task(second_leaf(), name="member")


async def rows():
    yield 1
    await leaf()


async def iterates():
    async for _ in rows():
        pass


class Awaitable:
    def __await__(self):
        return (yield from leaf().__await__())


async def delegates():
    await Awaitable()


@types.coroutine
def yields_in_a_loop():
    future = asyncio.get_event_loop().create_future()
    future._asyncio_future_blocking = True
    # The iterator lies on top of the frame's stack, but is not awaited.
    for item in (one for one in [future]):
        yield item


async def yields():
    await yields_in_a_loop()


class Opaque:
    def __await__(self):
        return map(lambda item: item, asyncio.get_event_loop().create_future().__await__())


async def hides():
    await Opaque()


async def locks_up(tasks, index):
    await asyncio.sleep(0)
    await tasks[index]


async def in_crowd(number):
    request.set(f"r{number}")
    await leaf()


async def crowds():
    await asyncio.gather(*map(in_crowd, range(CROWD)))


async def parked():
    ways = [nests, joins, gathers, waits, times_out, shields, iterates, delegates, yields, hides]
    ways += [groups] if sys.version_info >= (3, 11) else []
    tasks = [asyncio.ensure_future(way()) for way in ways + [crowds]]
    for task, way in zip(tasks, ways):
        task.set_name(way.__name__)
    pair = []
    pair += [asyncio.ensure_future(locks_up(pair, index)) for index in (1, 0)]
    done = asyncio.ensure_future(asyncio.sleep(0))
    for _ in range(10):
        await asyncio.sleep(0)
    asyncio.get_event_loop().call_soon(lambda: print("parked", done.done(), flush=True))
    await asyncio.get_event_loop().create_future()


async def spans():
    import hotwalk
    with hotwalk.span("checkout"), hotwalk.labels(tenant="a"):
        task = asyncio.ensure_future(leaf())
    await asyncio.sleep(1)
    task.cancel()


async def foreign():
    task = Opaque()
    asyncio.tasks._register_task(task)
    print("parked", flush=True)
    await leaf()


async def elsewhere():
    del asyncio.tasks._all_tasks
    print("parked", flush=True)
    await leaf()


CHURN = """
async def inner_N():
    await asyncio.sleep(0.005 + N / 1000)

async def job_N():
    request.set("rN")
    await asyncio.gather(middle_N(), middle_N())

async def middle_N():
    await inner_N()
    await inner_N()
"""


async def churn():
    """Each address soon holds another task's coroutine."""
    for number in range(10):
        exec(CHURN.replace("N", str(number)), globals())
    numbers = itertools.cycle(range(10))

    async def spawn():
        for number in numbers:
            await asyncio.create_task(globals()[f"job_{number}"](), name=f"t{number}")

    print("parked", flush=True)
    await asyncio.gather(*(spawn() for _ in range(23)))


if "uvloop" in sys.argv:
    import uvloop
    loop = uvloop.new_event_loop()
else:
    loop = asyncio.new_event_loop()
if "plain" in sys.argv:
    loop.set_task_factory(lambda loop, coro, **rest: asyncio.tasks._PyTask(coro, loop=loop, **rest))
loop.run_until_complete(globals()[sys.argv[1]]())
