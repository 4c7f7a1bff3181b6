"""Four threads, each with a database of its own. They share only SQLite's allocator lock."""
import sqlite3
import threading

QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 100000)
           select count(*) from n"""


def query():
    assert sqlite3.connect(":memory:").execute(QUERY).fetchone() == (100000,)


threads = [threading.Thread(target=query) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
