"""The spans and labels of a thread, task or greenlet, in the ContextVar that samples read."""

from __future__ import annotations

import contextvars
import struct
from typing import Mapping

from . import _channel

_MAGIC = 0x31746F68
_MAX_DEPTH = 64
_pack_header = struct.Struct("IHHQ").pack
NOTHING: Mapping[str, object] = {}


class Layer:
    """One open span, or one set of labels."""

    __slots__ = ("span", "name", "labels", "has_ended")

    def __init__(self, span: int, name: bytes, labels: Mapping[bytes, bytes | None]) -> None:
        self.span = span
        self.name = name
        self.labels = labels
        self.has_ended = False


class Context(bytes):
    """What a sample copies, with the layers that it was made from. It never changes."""

    layers: tuple[Layer, ...] = ()
    span = 0
    label_texts = b""


def _context_of(layers: tuple[Layer, ...]) -> Context:
    span, name, texts = 0, b"\0", b""
    labels: dict[bytes, bytes | None] = {}
    for layer in layers:
        if layer.span:
            span, name = layer.span, layer.name
        else:
            labels.update(layer.labels)
    lacks_labels = False
    for key, value in labels.items():
        if value and len(texts) + len(key) + len(value) > _channel.LABELS_SIZE:
            lacks_labels = True
        elif value and key != b"\0":
            texts += key + value
    context = Context(_pack_header(_MAGIC, len(name + texts), lacks_labels, span) + name + texts)
    context.layers, context.span, context.label_texts = layers, span, texts
    return context


current = contextvars.ContextVar("hotwalk", default=_context_of(()))
_channel.connect(current)


def _without_leftovers(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    """A task inherits its creator's layers, so a chain of tasks would gather them without end."""
    labels: dict[bytes, bytes | None] = {}
    for layer in layers:
        if layer.has_ended:
            labels.update(layer.labels)
    return (Layer(0, b"", labels), *(layer for layer in layers if not layer.has_ended))


def push(layer: Layer) -> Layer:
    layers = current.get().layers
    if len(layers) > _MAX_DEPTH and layers[1].has_ended:
        layers = _without_leftovers(layers)
        layers[0].has_ended = True
    current.set(_context_of((*layers, layer)))
    return layer


def begin_span(name: object, attributes: Mapping[str, object]) -> Layer:
    layer = Layer(next(_channel.serials), _channel.encode(name), {})
    outer = current.get()
    _channel.send(_channel.BEGIN, layer.span, outer.span, layer.name + outer.label_texts,
                  attributes)
    return push(layer)


def update_span(layer: Layer, name: str | None, attributes: Mapping[str, object]) -> None:
    """A new name also holds for the samples that the span has already."""
    _channel.send(_channel.UPDATE, layer.span, 0, _channel.encode(name or ""), attributes)


def end(layer: Layer, error: type[BaseException] | None = None) -> None:
    """The layer need not be the innermost, nor in this context: generators leave in any order."""
    layers = current.get().layers
    if layer in layers:
        current.set(_context_of(tuple(other for other in layers if other is not layer)))
    if layer.span and not layer.has_ended:
        has_failed = error and error is not GeneratorExit
        attributes = {"error": error.__name__} if error and has_failed else NOTHING
        _channel.send(_channel.END, layer.span, 0, b"\0", attributes)
    layer.has_ended = True


class Detached:
    """The context of work that is done in steps, such as a generator. `with` runs a step in it."""

    __slots__ = ("_own", "_outer")

    def __init__(self) -> None:
        self._own = self._outer = current.get()

    def __enter__(self) -> None:
        self._outer = current.get()
        current.set(self._own)

    def __exit__(self, *_: object) -> None:
        self._own = current.get()
        current.set(self._outer)
