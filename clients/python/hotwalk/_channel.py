"""Speaks to a recorder, if there is one. hotwalk's bpf/abi/client.h describes the protocol."""

from __future__ import annotations

import contextlib
import itertools
import os
import struct
import sys
import time
from typing import Callable, Iterator, Mapping

ASK, BEGIN, UPDATE, END, MARK, START, STOP, HOLD, RELEASE, PROFILE = range(10)

TEXTS_SIZE = 1008
MAX_TEXT = 255
LABELS_SIZE = TEXTS_SIZE - MAX_TEXT - 2
_PRCTL = 0x686F7431
_MAILBOX_SIZE, _MAILBOX_ROOM, _ROOT_SIZE = 4096, 65536, 65536 + 4096
_RECEIPTS = 511
_ASK_EVERY = 256
_REPLY_SIZE = 4 << 20

# Indexes into `root`. The process is recorded while the first two differ.
KNOCK, DISMISSED_KNOCK = 0, _MAILBOX_ROOM // 8
_VARIABLE, _VALUE_OFFSET = DISMISSED_KNOCK + 2, DISMISSED_KNOCK + 3

# prctl, mmap, munmap, memfd_create, rt_sigprocmask, rt_sigtimedwait. The standard library lacks
# some, and gevent replaces others.
_SYSTEM_CALLS = {"x86_64": (157, 9, 11, 319, 14, 128), "aarch64": (167, 222, 215, 279, 135, 137)}
_READ, _WRITE, _SHARED, _PRIVATE, _FIXED, _ANONYMOUS = 1, 2, 1, 2, 16, 32
_SEALABLE_CLOEXEC, _NOT_EXECUTABLE = 3, 8
_ADD_SEALS, _SHRINKING = 1033, 2
_SIGURG, _BLOCK, _SET_MASK = 23, 0, 2

# Apart from the C client's numbers, which count from 1, and from another interpreter's.
serials = itertools.count(1 << 62 | int.from_bytes(os.urandom(3), "little") << 36)
_events = itertools.count(1)
_pack_ids = struct.Struct("QQ").pack


class _Kernel:
    """The system calls and the raw memory that the protocol needs."""

    def __init__(self) -> None:
        import ctypes

        self._ctypes = ctypes
        (self.prctl, self._mmap, self.munmap, self._memfd_create, self._sigprocmask,
         self._sigtimedwait) = _SYSTEM_CALLS[os.uname().machine]
        # This keeps the GIL: to give it up for a microsecond can cost a whole turn of 5 ms.
        call = ctypes.PyDLL(None).syscall
        call.restype = ctypes.c_long
        call.argtypes = [ctypes.c_long] + [ctypes.c_void_p] * 6
        self.call: Callable[..., int] = call

    def view(self, addr: int, size: int) -> memoryview:
        return memoryview((self._ctypes.c_char * size).from_address(addr)).cast("B")

    def map_private(self, size: int) -> int:
        return self.call(self._mmap, 0, size, _READ | _WRITE, _PRIVATE | _ANONYMOUS, -1, 0)

    def map_file(self, name: bytes, size: int, addr: int, room: int) -> int:
        """Maps a new file that a recorder can write, at `addr` unless that is 0. Fails with -1."""
        fd = self.call(self._memfd_create, name, _SEALABLE_CLOEXEC | _NOT_EXECUTABLE, 0, 0, 0, 0)
        if fd < 0:
            fd = self.call(self._memfd_create, name, _SEALABLE_CLOEXEC, 0, 0, 0, 0)
        if fd < 0:
            return -1
        try:
            import fcntl

            os.posix_fallocate(fd, 0, size)
            fcntl.fcntl(fd, _ADD_SEALS, _SHRINKING)
            return self.call(self._mmap, addr, room, _READ, _SHARED | (addr and _FIXED), fd, 0)
        except (ImportError, OSError):
            return -1
        finally:
            os.close(fd)

    def is_answered(self, kind: int, serial: int, event: bytes) -> bool:
        """Makes a call that a recorder answers with SIGURG, which is taken here."""
        sigurg, mask = struct.pack("Q", 1 << _SIGURG - 1), self._ctypes.create_string_buffer(8)
        # A real-time kernel sends it late. That is worth waiting for once a recorder has been here.
        patience = struct.pack("qq", 0, 1_000_000 if root[KNOCK] else 0)
        if self.call(self._sigprocmask, _BLOCK, sigurg, mask, 8, 0, 0) != 0:
            return False
        try:
            self.call(self.prctl, _PRCTL, kind | len(event) << 8, _root_addr, event, serial, 0)
            return self.call(self._sigtimedwait, sigurg, 0, patience, 8, 0, 0) > 0
        finally:
            self.call(self._sigprocmask, _SET_MASK, mask, 0, 8, 0, 0)

    def sleep(self, seconds: float) -> None:
        """Lets other threads run, but no other greenlet."""
        self._ctypes.CDLL(None).usleep(int(seconds * 1e6))


def _find_root() -> int:
    """A library with hotwalk.h may have made it."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        for line in maps:
            if line.endswith(b"  /memfd:hotwalk-1 (deleted)\n"):
                return int(line.partition(b"-")[0], 16)
    return 0


def _open_root() -> int:
    """Returns its address, or 0 where this process cannot be recorded."""
    global _kernel
    if sys.platform != "linux" or sys.implementation.name != "cpython" or sys.maxsize < 1 << 32:
        return 0
    try:
        _kernel = _Kernel()
    except (ImportError, KeyError, OSError):
        return 0
    addr = _find_root()
    if not addr:
        addr = max(0, _kernel.map_private(_ROOT_SIZE))
        # Without the file, only a recorder that is there already is heard.
        if addr:
            _kernel.map_file(b"hotwalk-1", _MAILBOX_SIZE, addr, _MAILBOX_ROOM)
    return addr


_kernel: _Kernel
_root_addr = _open_root()
root = (_kernel.view(_root_addr, _ROOT_SIZE) if _root_addr
        else memoryview(bytearray(_ROOT_SIZE))).cast("Q")


def is_recorded() -> bool:
    """Whether hotwalk records this process, paused or not. It may stay true a little too long."""
    return root[KNOCK] != root[DISMISSED_KNOCK]


def _ask() -> bool:
    knock = root[KNOCK]
    is_answered = _kernel.is_answered(ASK, next(serials), b"")
    # A knock that came meanwhile is not dismissed.
    root[DISMISSED_KNOCK] = (1 << 64) - 1 if is_answered else knock
    return is_answered


def _after_fork() -> None:
    if is_recorded():
        _ask()


def connect(variable: object) -> None:
    """Has each sample carry the bytes that this ContextVar holds."""
    if _root_addr:
        root[_VALUE_OFFSET] = bytes.__basicsize__ - 1
        root[_VARIABLE] = id(variable)
        os.register_at_fork(after_in_child=_after_fork)
        _ask()


def encode(value: object) -> bytes:
    """The value as text with a NUL after it, cut between two characters."""
    try:
        text = value if type(value) is str else str(value)
    except Exception:
        # Being recorded must not make a program fail.
        text = f"[unprintable {type(value).__name__}]"
    data = text[:MAX_TEXT].encode(errors="replace").replace(b"\0", b"?")
    if len(data) > MAX_TEXT:
        data = data[:MAX_TEXT].decode(errors="ignore").encode()
    return data + b"\0"


def _call(kind: int, event: bytes) -> None:
    _kernel.call(_kernel.prctl, _PRCTL, kind | len(event) << 8, _root_addr, event, next(serials), 0)
    # A recorder does not say goodbye.
    if next(_events) % _ASK_EVERY == 0:
        _ask()


def send(kind: int, span: int, parent: int, head: bytes, attributes: Mapping[str, object]) -> None:
    """`head` is a name and any labels. Attributes that do not fit follow in updates."""
    texts = head + b"\0"
    for key, value in attributes.items():
        pair = encode(key or "?") + encode(value)
        if len(texts) + len(pair) > TEXTS_SIZE:
            _call(kind, _pack_ids(span, parent) + texts)
            kind, texts = UPDATE, b"\0\0"
        texts += pair
    _call(kind, _pack_ids(span, parent) + texts)


def request(kind: int, event: bytes = b"", patience_s: float = 5) -> bool:
    """Returns true once the recorder has done it, and false if it will not."""
    # Forked processes share the mailbox.
    serial = next(serials) + os.getpid() * 2654435761
    if not _kernel.is_answered(kind, serial, event):
        _ask()
        return False
    start = time.monotonic()
    for rounds in itertools.count(1):
        if root[1 + serial % _RECEIPTS] == serial:
            break
        waited_s = time.monotonic() - start
        if waited_s > patience_s or (rounds % 64 == 0 and not _ask()):
            return False
        _kernel.sleep(min(50e-6 + waited_s / 8, 0.005))
    return True


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Keeps the process recorded under --paused, whatever start and stop say."""
    is_held = request(HOLD)
    try:
        yield
    finally:
        if is_held:
            request(RELEASE)


def fetch_profile(span: int) -> bytes | None:
    """The recorder's text about a span that has ended."""
    addr = _kernel.map_file(b"hotwalk-reply", _REPLY_SIZE, 0, _REPLY_SIZE)
    if addr == -1:
        return None
    try:
        if not request(PROFILE, _pack_ids(span, addr) + b"\0", patience_s=120):
            return None
        reply = _kernel.view(addr, _REPLY_SIZE)
        return bytes(reply[8:8 + reply[:8].cast("Q")[0]]) or None
    finally:
        _kernel.call(_kernel.munmap, addr, _REPLY_SIZE, 0, 0, 0, 0)
