"""A span for each request of a WSGI or an ASGI application."""

from __future__ import annotations

import contextlib
from typing import (Any, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable, Iterator,
                    MutableMapping)

from . import _context, _routes
from ._channel import is_recorded

Fields = MutableMapping[str, Any]
WsgiApp = Callable[[Any, Any], Iterable[bytes]]
AsgiApp = Callable[[Any, Any, Any], Awaitable[None]]
Router = Callable[[Any], "str | None"]


class Request:
    """A request's span. `with` runs a step of the request in it, and an exception ends it."""

    def __init__(self, method: object, route: str) -> None:
        self._method = method
        self._inside = _context.Detached()
        with self._inside:
            self._layer = _context.begin_span(_routes.name_of(method, route), _context.NOTHING)

    def describe(self, route: Callable[[], str | None], status: object = None) -> None:
        name = None
        # Being recorded must not make a request fail.
        with contextlib.suppress(Exception):
            found = route()
            name = found and _routes.name_of(self._method, found)
        if name or status:
            _context.update_span(self._layer, name, {"status": status} if status else {})

    def end(self, error: type[BaseException] | None = None) -> None:
        _context.end(self._layer, error)

    def __enter__(self) -> None:
        self._inside.__enter__()

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._inside.__exit__()
        if error and error not in (StopIteration, StopAsyncIteration):
            self.end(error)


class Body:
    """A response's chunks, which are made within its span. That ends with them."""

    def __init__(self, chunks: Iterable[bytes], request: Request) -> None:
        self._chunks = chunks
        self._request = request

    def __iter__(self) -> Iterator[bytes]:
        with self._request:
            chunks = iter(self._chunks)
        while True:
            try:
                with self._request:
                    chunk = next(chunks)
            except StopIteration:
                self._request.end()
                return
            yield chunk

    def close(self) -> None:
        with self._request:
            getattr(self._chunks, "close", lambda: None)()
        self._request.end()


async def async_body(chunks: AsyncIterable[bytes], request: Request) -> AsyncIterator[bytes]:
    try:
        iterator = chunks.__aiter__()
        while True:
            try:
                with request:
                    chunk = await iterator.__anext__()
            except StopAsyncIteration:
                return
            yield chunk
    finally:
        request.end()


def _is_file(body: object, environ: Fields) -> bool:
    """A server sends its own wrapper with sendfile, so that must reach it unchanged."""
    wrapper = environ.get("wsgi.file_wrapper")
    return isinstance(body, wrapper) if isinstance(wrapper, type) else hasattr(body, "fileno")


def wsgi(app: WsgiApp, route: Router | None = None) -> WsgiApp:
    """Gives each request a span, from the call until the end of the response.

    `route` gets the environ once the response starts, and may return the route.
    """
    def find_route(environ: Fields) -> str | None:
        if route:
            return route(environ)
        if _routes.is_django(app):
            return _routes.django_route(environ.get("PATH_INFO") or "/")
        return _routes.wsgi_route(environ)

    def hotwalk_wsgi(environ: Fields, start_response: Callable[..., Any]) -> Iterable[bytes]:
        if not is_recorded():
            return app(environ, start_response)
        # WSGI hands over the path's bytes as Latin-1.
        path = environ.get("PATH_INFO", "").encode("latin-1", "replace").decode(errors="replace")
        request = Request(environ.get("REQUEST_METHOD"), _routes.route_of_path(path))

        def start(status: str, *args: Any, **kwargs: Any) -> Any:
            request.describe(lambda: find_route(environ), status[:3])
            return start_response(status, *args, **kwargs)

        with request:
            try:
                body = app(environ, start)
            except BaseException:
                request.describe(lambda: find_route(environ))
                raise
        # A server works out Content-Length for a list of one chunk.
        if type(body) in (list, tuple) or _is_file(body, environ):
            request.end()
            return body
        return Body(body, request)

    return hotwalk_wsgi


def asgi(app: AsgiApp, route: Router | None = None) -> AsgiApp:
    """Gives each request and each WebSocket a span, for as long as the application handles it.

    `route` gets the scope once the response starts, and may return the route.
    """
    async def hotwalk_asgi(scope: Fields, receive: Callable[[], Awaitable[Fields]],
                           send: Callable[[Fields], Awaitable[None]]) -> None:
        if not is_recorded() or scope["type"] not in ("http", "websocket"):
            return await app(scope, receive, send)
        path, root_path = scope.get("path", ""), scope.get("root_path", "")
        request = Request(scope.get("method", "WEBSOCKET"), _routes.route_of_path(path))
        has_started = False

        def find_route() -> str | None:
            if route:
                return route(scope)
            if _routes.is_django(app):
                return _routes.django_route(path[len(root_path) * path.startswith(root_path):])
            return _routes.asgi_route(scope, root_path)

        async def send_and_note(message: Fields) -> None:
            nonlocal has_started
            if not has_started:
                has_started = True
                request.describe(find_route, message.get("status"))
            await send(message)

        with request:
            try:
                await app(scope, receive, send_and_note)
            finally:
                if not has_started:
                    request.describe(find_route)
        request.end()

    return hotwalk_asgi
