"""Every way in which one Python function can come to call another."""
import asyncio
import functools
import importlib
import os
import sys
import threading
import zlib

from spin import spin, witness


def heavy():
    spin(0.003)


def light():
    spin(0.001)


def split():
    for _ in range(80):
        heavy()
        light()


def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)
    return wrapper


class Order:
    def __init__(self, is_watched):
        if is_watched:
            witness()

    @property
    def price(self):
        return witness()

    @logged
    def ship(self):
        try:
            raise KeyError
        except KeyError:
            return max(
                1,
                witness(),
            )


def classes():
    # The interpreter specialises a call once it is warm, and then puts a frame of its own between.
    for count in range(200):
        order = Order(count == 199)
    return order.price + order.ship()


def rank(item):
    return witness()


def sorts():
    sorted([1], key=rank)


def inner_generator():
    yield witness()


def outer_generator():
    yield from inner_generator()


def generators():
    for _ in outer_generator():
        pass


async def inner_coroutine():
    await asyncio.sleep(0)
    witness()


async def cancelled_coroutine():
    asyncio.current_task().cancel()
    try:
        await asyncio.sleep(60)
    except asyncio.CancelledError:
        witness()


async def middle_coroutine():
    await cancelled_coroutine()


async def outer_coroutine():
    await inner_coroutine()
    if sys.version_info[:2] != (3, 9):  # which loses the callers of a cancelled coroutine
        await middle_coroutine()


def é():
    ж()


def ж():
    𠀀()


def 𠀀():
    witness()


def recurse(depth):
    return recurse(depth - 1) if depth else witness(0.12)  # a deep stack is thinned


def short_lived_code():
    """Each function is freed before the next is made, so they share their addresses."""
    for number in range(8):
        names = {"witness": witness}
        source = "\n" * (number % 2) + f"def job_{number // 2}():\n    witness(0.02)"
        exec(compile(source, "<jobs>", "exec"), names)
        names.pop(f"job_{number // 2}")()


def compress():
    data = os.urandom(1 << 20)
    for _ in range(3):
        zlib.compress(data)
    with open("/dev/zero", "rb", buffering=0) as zeros:
        for _ in range(1000):
            zeros.read(1 << 20)


def renamed():
    witness()
    threading.current_thread().name = "a name longer than the kernel keeps: ж"
    second_job()


def second_job():
    witness()


def threads():
    workers = [
        threading.Thread(target=compress, name="compressor"),
        threading.Thread(target=renamed, name="first job"),
    ]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def forks():
    if os.fork() == 0:
        witness()
        os._exit(0)
    os.wait()


sys.setrecursionlimit(2000)
split()
classes()
sorts()
generators()
asyncio.run(outer_coroutine())
é()
recurse(1000)
short_lived_code()
importlib.import_module("shop.views")
forks()
threads()
