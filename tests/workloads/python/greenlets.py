"""Two busy greenlets that take turns. Prints the id of each."""
from greenlet import getcurrent, greenlet

from spin import spin


def work(seconds):
    while True:
        spin(seconds)
        getcurrent().parent.switch()


def left():
    work(0.003)


def right():
    work(0.001)


def start(function, depth):
    """Starts it from a C stack that is gone by the time that it runs again."""
    if depth:
        return next(map(start, [function], [depth - 1]))
    child = greenlet(function)
    child.switch()
    return child


children = [start(left, 3), start(right, 6)]
print(*map(id, children))
for _ in range(60):
    for each in children:
        each.switch()
