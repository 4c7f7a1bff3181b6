"""fill_cart() allocates 5,000,024 bytes, and await_stock() waits for a lock for 50 ms."""
import _thread
import posix
import sys
import time

stock = _thread.allocate_lock()


def fill_cart():
    return bytearray(5_000_023)


def await_stock():
    stock.acquire(timeout=0.05)


def check_out():
    fill_cart()
    await_stock()


stock.acquire()
check_out()
# With an argument, it goes on until that file exists.
while sys.argv[1:] and not posix.access(sys.argv[1], posix.F_OK):
    check_out()
    posix.close(posix.open("served", posix.O_CREAT))
    time.sleep(0.001)
