"""Four threads compete for the GIL. Prints how long their own clocks say they were kept from it."""

import threading
import time

THREADS = 4
CPU_NS = 150_000_000

blocked_ns: list[int] = []


def runnable_ns() -> int:
    with open("/proc/thread-self/schedstat") as counters:
        return int(counters.read().split()[1])


def count() -> None:
    began_ns = time.monotonic_ns() - time.thread_time_ns() - runnable_ns()
    while time.thread_time_ns() < CPU_NS:
        sum(range(1000))
    blocked_ns.append(time.monotonic_ns() - time.thread_time_ns() - runnable_ns() - began_ns)


threads = [threading.Thread(target=count) for _ in range(THREADS)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print("blocked", sum(blocked_ns))
