"""Names a request by its method and its route."""

from __future__ import annotations

import re
import sys
from typing import Any, Mapping

NO_ROUTE = "[no route]"
_METHODS = frozenset("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE QUERY WEBSOCKET".split())
# A part of a path that is a number, or is long and has a digit, as UUIDs and tokens are.
_ID = r"(?<=/)(?:\d+|(?=[^/]*\d)[^/]{16,})(?=/|$)"
_MAX_PATH = 255


def name_of(method: object, route: str) -> str:
    """A client can send any method, and must not be able to make names without end."""
    return f"{method if method in _METHODS else 'OTHER'} {route}"


def route_of_path(path: str) -> str:
    """Serves until a framework tells the route, or if none does."""
    return re.sub(_ID, "{id}", path[:_MAX_PATH]) or "/"


def route_of_match(match: Any) -> str:
    """For Django's ResolverMatch, or None."""
    if match is None:
        return NO_ROUTE
    route: str = match.route.lstrip("^")
    return "/" + (route[:-1] if route.endswith("$") else route)


def django_route(path: str) -> str:
    urls = sys.modules["django.urls"]
    try:
        return route_of_match(urls.resolve(path))
    except urls.Resolver404:
        return NO_ROUTE


def is_django(app: object) -> bool:
    handlers = sys.modules.get("django.core.handlers.base")
    return handlers is not None and isinstance(app, handlers.BaseHandler)


def wsgi_route(environ: Mapping[str, Any]) -> str | None:
    """What Flask or Bottle has matched."""
    request = environ.get("werkzeug.request")
    if hasattr(request, "url_rule"):
        return getattr(getattr(request, "url_rule"), "rule", NO_ROUTE)
    if "bottle.app" in environ:
        return getattr(environ.get("bottle.route"), "rule", NO_ROUTE)
    return None


def asgi_route(scope: Mapping[str, Any], root_path: str) -> str | None:
    """What FastAPI, Starlette or Litestar has matched. `root_path` is from before any mount."""
    route = scope.get("path_template") or getattr(scope.get("route"), "path", None)
    if not isinstance(route, str):
        return NO_ROUTE if "router" in scope and "endpoint" not in scope else None
    mount = route_of_path(scope.get("root_path", "")[len(root_path):]).rstrip("/")
    return route if hasattr(scope.get("route"), "routes") else mount + route
