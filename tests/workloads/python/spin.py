"""Burns CPU time, and notes where it did so as `traceback` sees it."""
import os
import sys
import time
import traceback


def spin(seconds):
    """A long step counts as a short one: a virtual CPU that was away took no samples."""
    last = time.thread_time()
    while seconds > 0:
        for _ in range(2000):
            pass
        now = time.thread_time()
        seconds -= min(now - last, 0.0005)
        last = now


def witness(seconds=0.03):
    """Appends the callers to the file $EXPECTED as folded frames, and spins."""
    frames = [
        f"{getattr(frame.f_code, 'co_qualname', frame.f_code.co_name)} "
        f"{frame.f_code.co_filename}:{line}"
        for frame, line in traceback.walk_stack(sys._getframe(1))
    ]
    with open(os.environ["EXPECTED"], "ab", buffering=0) as expected:
        expected.write((";".join(reversed(frames)) + "\n").encode())
    spin(seconds)
    return 0
