"""A service whose workers share a lock. At SIGUSR1, a refresh holds it for argv[1] seconds."""

import json
import signal
import sys
import threading
import time

prices_lock = threading.Lock()
prices = {f"item{number}": number for number in range(2000)}


def read_prices():
    with prices_lock:
        return dict(prices)


def handle_request():
    return json.dumps(read_prices())


def work():
    while True:
        handle_request()
        time.sleep(0.05)


def refresh_prices(*_):
    with prices_lock:
        time.sleep(float(sys.argv[1]))


signal.signal(signal.SIGUSR1, refresh_prices)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
while True:
    signal.pause()
