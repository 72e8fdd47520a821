"""The profile of one call."""

from __future__ import annotations

import os
from typing import Any, Callable, TypeVar

from . import _channel, _context

_Result = TypeVar("_Result")


class Profile:
    """What `run` recorded, without the kernel's frames.

    `stacks` maps each stack, the root first, to its amount of `metric`, in `unit`.
    """

    def __init__(self, text: str) -> None:
        head, _, self._folded = text.partition("\n")
        self.metric, self.unit = head.split(" ")
        self.stacks: dict[tuple[str, ...], int] = {}
        for line in self._folded.split("\n")[:-1]:
            frames, _, amount = line.rpartition(" ")
            self.stacks[tuple(frames.split(";"))] = int(amount)

    @property
    def total(self) -> int:
        return sum(self.stacks.values())

    def folded(self) -> str:
        """A line for each stack, which `hotwalk report` and flame graph tools read."""
        return self._folded

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the folded text."""
        with open(path, "w", encoding="utf-8") as file:
            file.write(self._folded)

    def __str__(self) -> str:
        return self._folded

    def __repr__(self) -> str:
        return f"<hotwalk.Profile of {len(self.stacks)} stacks: {self.metric} {self.total}>"


def run(function: Callable[..., _Result], /, *args: Any,
        **kwargs: Any) -> tuple[_Result, Profile | None]:
    """Calls the function in a span of its name, also under --paused.

    Returns its result and its profile, which is None unless `hotwalk record` or `compare` runs.
    """
    if not _channel.is_recorded():
        return function(*args, **kwargs), None
    name = getattr(function, "__qualname__", type(function).__qualname__)
    with _channel.held():
        layer = _context.begin_span(name, _context.NOTHING)
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            _context.end(layer, type(error))
            raise
        _context.end(layer)
    text = _channel.fetch_profile(layer.span)
    return result, Profile(text.decode(errors="replace")) if text else None
