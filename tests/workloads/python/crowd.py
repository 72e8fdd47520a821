"""Hundreds of waiting threads, among which the oldest works, then many that live briefly."""
import threading

from spin import spin

threading.stack_size(1 << 18)
start, end = threading.Event(), threading.Event()


def oldest():
    start.wait()
    spin(0.1)


def brief():
    spin(0.003)


first = threading.Thread(target=oldest, name="oldest")
first.start()
for _ in range(300):
    threading.Thread(target=end.wait).start()
start.set()
first.join()
for number in range(40):
    thread = threading.Thread(target=brief, name=f"brief {number}")
    thread.start()
    thread.join()
end.set()
