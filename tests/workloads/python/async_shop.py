"""An aiohttp server that times its own awaits, under load from a process that it starts.
Usage: async_shop.py [ROUNDS]. It prints the microseconds that each function was awaited."""

import asyncio
import collections
import contextvars
import json
import socket
import sys
import time

import aiohttp
from aiohttp import web

endpoint = contextvars.ContextVar("endpoint")
awaited = collections.Counter()


async def query(name, seconds):
    start = time.monotonic()
    await asyncio.sleep(seconds)
    awaited[name] += round(1e6 * (time.monotonic() - start))


async def load_cart():
    await query("load_cart", 0.02)


async def check_stock():
    await query("check_stock", 0.05)


async def quote_shipping():
    await query("quote_shipping", 0.4)


async def checkout(request):
    await load_cart()
    await asyncio.gather(check_stock(), asyncio.wait_for(quote_shipping(), 60))
    return web.Response(text="paid")


async def cart(request):
    await load_cart()
    return web.Response(text=json.dumps(list(range(1000))))


@web.middleware
async def name_endpoint(request, handler):
    endpoint.set(request.path)
    return await handler(request)


async def serve(rounds):
    app = web.Application(middlewares=[name_endpoint])
    app.add_routes([web.get("/checkout", checkout), web.get("/cart", cart)])
    runner = web.AppRunner(app)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    port = str(listener.getsockname()[1])
    load = await asyncio.create_subprocess_exec(sys.executable, __file__, rounds, port)
    await load.wait()
    await runner.cleanup()
    print(json.dumps(awaited))


async def make_load(rounds, port):
    async def visit(session, path, count):
        for _ in range(count):
            async with session.get(f"http://127.0.0.1:{port}{path}") as response:
                await response.read()

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(visit(session, "/checkout", rounds) for _ in range(8)),
                             *(visit(session, "/cart", 15 * rounds) for _ in range(2)))


if len(sys.argv) > 2:
    asyncio.run(make_load(int(sys.argv[1]), sys.argv[2]))
else:
    asyncio.run(serve(sys.argv[1] if sys.argv[1:] else "5"))
