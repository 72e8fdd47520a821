"""Scenes for the Python package. Each function runs only under the span or label of its name."""

import asyncio
import os
import sys
import threading
import time

import hotwalk


def spin(seconds):
    last = time.thread_time()
    while seconds > 0:
        sum(range(500))
        now = time.thread_time()
        seconds, last = seconds - min(now - last, 0.005), now


def named(name):
    scope = {"spin": spin}
    exec(compile(f"def {name}(seconds): spin(seconds)", "named.py", "exec"), scope)
    return scope[name]


@hotwalk.span("plain", user=7)
def plain():
    named("in_plain")(0.03)
    raise KeyError


@hotwalk.span("generator")
def generator():
    named("in_generator")(0.015)
    assert (yield 1) == "sent"
    named("in_generator")(0.015)
    return "result"


@hotwalk.span("coroutine")
async def coroutine():
    await asyncio.sleep(0)
    named("in_coroutine")(0.03)
    async for _ in stream():
        named("in_coroutine")(0.01)


@hotwalk.span("stream")
async def stream():
    for number in range(2):
        named("in_stream")(0.015)
        yield number


def spans():
    with hotwalk.span("first"):
        pass
    # The interpreter's walker may still be loading.
    time.sleep(0.05)
    try:
        plain()
    except KeyError:
        hotwalk.mark("cache warm")
    steps = generator()
    next(steps)
    named("in_nothing")(0.03)
    try:
        steps.send("sent")
    except StopIteration as end:
        assert end.value == "result"
    asyncio.run(coroutine())
    if os.fork() == 0:
        with hotwalk.span("child"):
            named("in_child")(0.03)
        os._exit(0)
    os.wait()


def tasks():
    async def task(number):
        work = named(f"for_{number}")
        with hotwalk.labels(tenant=number), hotwalk.span(f"s{number}"):
            for _ in range(2):
                await asyncio.sleep(0)
                work(0.0002)

    async def main():
        await asyncio.gather(*map(task, range(1000)))

    asyncio.run(main())


def greenlets():
    import greenlet

    def task(number):
        work = named(f"for_{number}")
        with hotwalk.labels(tenant=number), hotwalk.span(f"s{number}"):
            for _ in range(2):
                main.switch()
                work(0.0002)

    main = greenlet.getcurrent()
    crowd = [greenlet.greenlet(task) for _ in range(1000)]
    for _ in range(3):
        for number, member in enumerate(crowd):
            member.switch(number)


def run():
    def job(seconds):
        with hotwalk.span("inner"):
            named("in_job")(seconds)
        return 42

    other = threading.Thread(target=named("in_other"), args=(0.1,))
    named("in_nothing")(0.03)
    other.start()
    result, profile = hotwalk.run(job, 0.1)
    other.join()
    named("in_nothing")(0.03)
    hotwalk.start()
    named("while_started")(0.05)
    hotwalk.stop()
    print(result, profile and profile.metric)
    if profile:
        profile.save("run.folded")


def sleep():
    with hotwalk.labels(tenant="a"):
        print("ready", flush=True)
        while True:
            with hotwalk.span("nap"):
                named("in_nap")(0.002)
                time.sleep(0.03)


globals()[sys.argv[1]]()
