"""A workload: four threads that share only SQLite's allocator.

It prints the milliseconds taken: once, and again for each line of the standard input. An argument
is the number of rows.
"""

import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor

THREADS = 4
ROWS = int(sys.argv[1]) if sys.argv[1:] else 100_000
QUERY = """
    WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
    SELECT count(*) FROM numbers
"""


def query(rows: int) -> None:
    assert sqlite3.connect(":memory:").execute(QUERY, [rows]).fetchone() == (rows,)


def take_turn() -> None:
    began = time.monotonic()
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(query, [ROWS] * THREADS))
    print((time.monotonic() - began) * 1000, flush=True)


if __name__ == "__main__":
    take_turn()
    while sys.stdin.readline():
        take_turn()
