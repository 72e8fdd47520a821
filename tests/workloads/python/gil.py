"""Threads that share the GIL. Usage: gil.py parked | isolated | contend ROUNDS NAP_LIBRARY"""

import ctypes
import pathlib
import random
import sys
import threading
import time

# A call through PyDLL keeps the GIL.
HOLD = """
import ctypes
def pause_with_gil():
    libc = ctypes.PyDLL(None)
    libc.write(1, b"started\\n", 8)
    libc.pause()
pause_with_gil()
"""
POLL_APART = """
import threading, time
def poll():
    while True:
        time.sleep(0.001)
threading.Thread(name="poller-apart", target=poll).start()
"""


def start(name, target, *args):
    thread = threading.Thread(name=name, target=target, args=args)
    thread.start()
    return thread


def poll():
    while True:
        time.sleep(0.001)


def park():
    """One thread sleeps with the GIL, one wants it, and two wait for other things."""
    lock = threading.Lock()
    lock.acquire()
    start("locker", lock.acquire)
    start("sleeper", time.sleep, 86400)
    start("poller", poll)
    while sum(is_asleep(thread) for thread in threading.enumerate()
              if thread.name in ("locker", "sleeper")) < 2:
        time.sleep(0.01)
    threading.current_thread().name = "holder"
    exec(HOLD, {})


def is_asleep(thread):
    """In a wait of its own: one for the GIL would have ended while this slept."""
    def switches():
        with open(f"/proc/self/task/{thread.native_id}/status") as status:
            return [line for line in status if "ctxt" in line or line.startswith("State")]

    before = switches()
    time.sleep(0.05)
    return "sleeping" in before[0] and switches() == before


def isolate():
    """An interpreter with a GIL of its own has a holder and a poller too."""
    from concurrent import interpreters

    apart = start("apart", interpreters.create().exec, POLL_APART + HOLD)
    wchan = pathlib.Path(f"/proc/self/task/{apart.native_id}/wchan")
    while "pause" not in wchan.read_text():
        time.sleep(0.01)
    park()


def compress(libc):
    sum(range(2000000))


def render(libc):
    libc.usleep(12000)


def answer(libc):
    sum(range(500))


def contend(rounds, nap):
    """Prints for how many microseconds others waited while each function had the GIL."""
    sys.setswitchinterval(10)  # so that a thread keeps it until it sleeps
    nap.restype = ctypes.c_double
    libc, holds, waits, is_over = ctypes.PyDLL(None), [], [], []

    def serve(function, pause, count):
        for _ in range(count):
            due = nap(random.randrange(pause // 2, pause * 3 // 2))
            began = time.monotonic()
            function(libc)
            holds.append((began, time.monotonic(), function.__name__))
            waits.append((due, began))
            if is_over:
                return
        is_over.append(True)

    threads = [start(function.__name__, serve, function, pause, count)
               for function, pause, count in [(compress, 40000, rounds), (render, 40000, 10 ** 9),
                                              *[(answer, 2000, 10 ** 9)] * 3]]
    for thread in threads:
        thread.join()
    # Holds do not overlap, and both lists are in the order in which those began.
    totals = dict.fromkeys(["compress", "render", "answer"], 0.0)
    for index, (due, began) in enumerate(waits):
        while index and holds[index - 1][1] > due:
            index -= 1
            start_time, end_time, name = holds[index]
            totals[name] += end_time - max(start_time, due)
    for name, seconds in totals.items():
        print(name, round(seconds * 1e6))


if sys.argv[1] == "contend":
    contend(int(sys.argv[2]), ctypes.CDLL(sys.argv[3]).nap)
elif sys.argv[1] == "isolated":
    isolate()
else:
    park()
