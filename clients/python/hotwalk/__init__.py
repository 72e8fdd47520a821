"""Tells the hotwalk profiler what a program is doing. Without a recorder, it does nothing."""

from __future__ import annotations

from . import _channel, _context
from ._blocks import Span, labels, span
from ._channel import is_recorded
from ._profile import Profile, run
from ._requests import asgi, wsgi

__version__ = "0.2.0"
__all__ = ["Profile", "Span", "asgi", "is_recorded", "labels", "mark", "run", "span", "start",
           "stop", "wsgi"]


def start() -> None:
    """Under `hotwalk record --paused`, records this process from here on."""
    if is_recorded():
        _channel.request(_channel.START)


def stop() -> None:
    """Undoes `start`."""
    if is_recorded():
        _channel.request(_channel.STOP)


def mark(name: str) -> None:
    """Notes this moment on the timeline."""
    if is_recorded():
        context = _context.current.get()
        _channel.send(_channel.MARK, context.span, 0, _channel.encode(name) + context.label_texts,
                      _context.NOTHING)
