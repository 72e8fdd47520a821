"""A span for each request of a Django project. Put "hotwalk.django.Middleware" first in MIDDLEWARE.
"""

from __future__ import annotations

from typing import Any, Callable

from asgiref.sync import iscoroutinefunction, markcoroutinefunction

from . import _routes
from ._channel import is_recorded
from ._requests import Body, Request, async_body


def _finish(span: Request, request: Any, response: Any) -> Any:
    span.describe(lambda: _routes.route_of_match(request.resolver_match), response.status_code)
    # New content would keep the server from sending a file with sendfile.
    if not response.streaming or getattr(response, "file_to_stream", None):
        span.end(getattr(request, "_hotwalk_error", None))
    elif getattr(response, "is_async", False):
        response.streaming_content = async_body(response.streaming_content, span)
    else:
        response.streaming_content = Body(response.streaming_content, span)
    return response


class Middleware:
    sync_capable = async_capable = True

    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        self._get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)

    def __call__(self, request: Any) -> Any:
        if not is_recorded():
            return self._get_response(request)
        if self._is_async:
            return self._call_async(request)
        span = Request(request.method, _routes.route_of_path(request.path_info))
        with span:
            response = self._get_response(request)
        return _finish(span, request, response)

    async def _call_async(self, request: Any) -> Any:
        span = Request(request.method, _routes.route_of_path(request.path_info))
        with span:
            response = await self._get_response(request)
        return _finish(span, request, response)

    def process_exception(self, request: Any, exception: Exception) -> None:
        """Django turns a view's exception into a response before any middleware sees it."""
        request._hotwalk_error = type(exception)
