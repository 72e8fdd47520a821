"""`span` and `labels`, for `with` and as decorators."""

from __future__ import annotations

import functools
import sys
from types import TracebackType
from typing import Any, AsyncGenerator, Callable, Generator, Mapping, TypeVar, cast

from . import _context
from ._channel import DISMISSED_KNOCK, KNOCK, encode, root
from ._context import Detached, Layer

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Opens a layer, or returns None if there is no need.
_Opener = Callable[[], "Layer | None"]


def _wrap_function(function: Callable[..., Any], open_layer: _Opener) -> Callable[..., Any]:
    def hotwalk_wrapper(*args: Any, **kwargs: Any) -> Any:
        layer = open_layer()
        if layer is None:
            return function(*args, **kwargs)
        with _Closing(layer):
            return function(*args, **kwargs)

    return hotwalk_wrapper


def _wrap_coroutine(function: Callable[..., Any], open_layer: _Opener) -> Callable[..., Any]:
    async def hotwalk_wrapper(*args: Any, **kwargs: Any) -> Any:
        with _Closing(open_layer()):
            return await function(*args, **kwargs)

    return hotwalk_wrapper


def _wrap_generator(function: Callable[..., Any], open_layer: _Opener) -> Callable[..., Any]:
    def run(args: Any, kwargs: Any) -> Generator[Any, Any, Any]:
        with _Closing(open_layer()):
            return (yield from function(*args, **kwargs))

    def hotwalk_wrapper(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        generator, inside = run(args, kwargs), Detached()
        resume: Callable[[Any], Any] = generator.send
        value = None
        while True:
            try:
                with inside:
                    value = resume(value)
            except StopIteration as end:
                return end.value
            try:
                resume, value = generator.send, (yield value)
            except BaseException as error:
                resume, value = generator.throw, error

    return hotwalk_wrapper


def _wrap_async_generator(function: Callable[..., Any], open_layer: _Opener) -> Callable[..., Any]:
    async def hotwalk_wrapper(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        generator, inside = function(*args, **kwargs), Detached()
        resume, value = generator.asend, None
        with inside:
            layer = open_layer()
        failure = None
        try:
            while True:
                try:
                    with inside:
                        value = await resume(value)
                except StopAsyncIteration:
                    return
                try:
                    resume, value = generator.asend, (yield value)
                except BaseException as error:
                    resume, value = generator.athrow, error
        except BaseException:
            failure = sys.exc_info()[0]
            raise
        finally:
            if layer:
                _context.end(layer, failure)

    return hotwalk_wrapper


def _wrap(function: _Function, open_layer: _Opener) -> _Function:
    import inspect

    if isinstance(function, (staticmethod, classmethod)):
        return cast(_Function, type(function)(_wrap(function.__func__, open_layer)))
    wrap = (_wrap_coroutine if inspect.iscoroutinefunction(function)
            else _wrap_generator if inspect.isgeneratorfunction(function)
            else _wrap_async_generator if inspect.isasyncgenfunction(function)
            else _wrap_function)
    return cast(_Function, functools.wraps(function)(wrap(function, open_layer)))


class _Closing:
    __slots__ = ("_layer",)

    def __init__(self, layer: Layer | None) -> None:
        self._layer = layer

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._layer:
            _context.end(self._layer, error)


class _Block:
    """One object may be entered many times at once, so it keeps a list of its open layers."""

    __slots__ = ("_layers",)
    _layers: list[Layer]

    def _open(self) -> Layer | None:
        raise NotImplementedError

    def _enter(self) -> None:
        layer = self._open()
        if layer:
            self._layers.append(layer)

    def _own_layer(self) -> Layer | None:
        """The innermost in this context. A generator may be closed in another one."""
        layers = self._layers
        for layer in reversed(_context.current.get().layers):
            if layer in layers:
                return layer
        return layers[0] if len(layers) == 1 else None

    def __exit__(self, error: type[BaseException] | None, value: BaseException | None,
                 traceback: TracebackType | None) -> None:
        if self._layers:
            layer = self._own_layer()
            if layer:
                self._layers.remove(layer)
                _context.end(layer, error)

    def __call__(self, function: _Function) -> _Function:
        return _wrap(function, self._open)


class Span(_Block):
    """What `span` returns."""

    __slots__ = ("_name", "_attributes")
    _name: str
    _attributes: Mapping[str, object]

    def _open(self) -> Layer | None:
        if root[KNOCK] == root[DISMISSED_KNOCK]:
            return None
        return _context.begin_span(self._name, self._attributes)

    def __enter__(self) -> Span:
        if root[KNOCK] != root[DISMISSED_KNOCK]:
            self._enter()
        return self

    def __call__(self, function: _Function) -> _Function:
        if callable(self._name):
            raise TypeError('a span needs a name: write @hotwalk.span("name")')
        return super().__call__(function)

    def set(self, **attributes: object) -> None:
        """Adds attributes to the open span."""
        layer = self._own_layer() if self._layers else None
        if layer:
            _context.update_span(layer, None, attributes)


def span(name: str, /, **attributes: object) -> Span:
    """A named stretch, whose samples get the label `span`. Use it with `with`, or as a decorator.

    Attributes are stored with the span, as text. An exception adds `error`, with its class.
    """
    # An __init__ would cost a third as much again.
    block = Span()
    block._name = name
    block._attributes = attributes
    block._layers = []
    return block


class labels(_Block):
    """Labels for this thread, task or greenlet. Use it with `with`, or as a decorator.

    A value of None hides an outer label. Labels are kept without a recorder too, since one may
    come later.
    """

    def __init__(self, /, **values: object) -> None:
        self._layers = []
        self._labels: Mapping[bytes, bytes | None] = {
            encode(key): None if value is None else encode(value) for key, value in values.items()}

    def _open(self) -> Layer:
        return _context.push(Layer(0, b"", self._labels))

    def __enter__(self) -> None:
        self._enter()
