"""Four threads, each with a database of its own. They share only SQLite's global locks."""
import sqlite3
import threading

# Each blob takes the allocator's lock, even where a connection keeps memory of its own.
QUERY = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 50000)
           select count(randomblob(16)) from n"""


def query():
    assert sqlite3.connect(":memory:").execute(QUERY).fetchone() == (50000,)


threads = [threading.Thread(target=query) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
