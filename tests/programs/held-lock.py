"""Keeps a thread waiting 200 ms for a threading.Lock. Prints the holder's tid and the waiter's."""
import pathlib
import threading
import time

lock = threading.Lock()


def sleeps_without_deadline(thread):
    """A wait for the interpreter's own lock has a deadline, the futex call's fourth argument."""
    call = pathlib.Path(f"/proc/self/task/{thread.native_id}/syscall").read_text().split()
    return call[4:5] == ["0x0"]


with lock:
    waiter = threading.Thread(target=lock.acquire)
    waiter.start()
    while not sleeps_without_deadline(waiter):
        time.sleep(0.001)
    time.sleep(0.2)
waiter.join()
print(threading.get_native_id(), waiter.native_id)
