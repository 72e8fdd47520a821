"""Burns CPU time, and notes where it did so as `traceback` sees it."""
import os
import sys
import time
import traceback


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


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
