"""Benchmarks of a database server under conflicting transactions."""

import os
import random
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import harmonic_mean
from tempfile import TemporaryDirectory

from commands import TIME_LIMIT_S, Failure, background, comes_true, output
from compare import Comparison, Figures, InTurns, Turn, ratio
from tracers import BARE, RECORD, Tracer, tracing

CLIENTS = 8
TRANSACTIONS = 25  # For each client, in each turn.
TURNS = 40
ACCOUNTS = 4

# weft records a process's first 200,000 allocations exactly, and samples the later ones. A server
# passes that point within seconds, so the benchmark does too. Each round of this loop allocates.
WARM_UP = "BEGIN NOT ATOMIC FOR i IN 1..60000 DO EXECUTE IMMEDIATE 'DO 1'; END FOR; END"


@contextmanager
def mariadb_server(prefix: list[str]) -> Iterator[list[str]]:
    """Runs MariaDB on an empty folder, and yields the command of a client."""
    with TemporaryDirectory() as folder:
        socket, pid_file = Path(folder, "socket"), Path(folder, "pid")
        # The log is not flushed at each commit, so that the disk does not hide the overhead.
        with background(
            *prefix, "/usr/sbin/mariadbd", "--no-defaults", f"--datadir={folder}",
            f"--tmpdir={folder}", f"--socket={socket}", f"--pid-file={pid_file}",
            "--skip-networking", "--skip-grant-tables", "--innodb-log-file-size=32M",
            "--innodb-flush-log-at-trx-commit=2",
        ):
            if not comes_true(lambda: socket.exists() and pid_file.exists(), timeout_s=60):
                raise Failure("MariaDB did not start")
            yield ["mariadb", "--no-defaults", f"--socket={socket}"]
            os.kill(int(pid_file.read_text()), signal.SIGTERM)


def write_transfers(path: Path, seed: int) -> None:
    """Each transfer locks its two rows in ascending order, so none can deadlock."""
    chooser = random.Random(seed)
    with path.open("w") as script:
        for _ in range(TRANSACTIONS):
            first, second = sorted(chooser.sample(range(ACCOUNTS), 2))
            print("BEGIN;",
                  f"UPDATE account SET balance = balance - 1 WHERE id = {first};",
                  f"UPDATE account SET balance = balance + 1 WHERE id = {second};",
                  "COMMIT;", sep="\n", file=script)


def transfer(clients: list[subprocess.Popen[str]]) -> float:
    """Has every client run its script once, and returns the transactions per second."""
    began = time.monotonic()
    for number, client in enumerate(clients):
        print(f"source {number}.sql\nSELECT 'done';", file=client.stdin, flush=True)
    for client in clients:
        if not client.stdout or client.stdout.readline() != "done\n":
            raise Failure("a client of MariaDB did not finish its script")
    return CLIENTS * TRANSACTIONS / (time.monotonic() - began)


@contextmanager
def bank(tracer: Tracer, figures: Figures) -> Iterator[Turn]:
    rows = ", ".join(f"({account}, 0)" for account in range(ACCOUNTS))
    with tracing(tracer) as run, mariadb_server(run.prefix) as command, ExitStack() as running:
        output(*command, "-e", "CREATE DATABASE bank; USE bank; "
               "CREATE TABLE account (id INT PRIMARY KEY, balance INT); "
               f"INSERT INTO account VALUES {rows}")
        output(*command, "--delimiter=/", "-e", WARM_UP, "bank")
        command += ["--unbuffered", "--skip-column-names", "bank"]
        clients = [running.enter_context(background(*command, stdin=subprocess.PIPE))
                   for _ in range(CLIENTS)]
        # The first turn pays for the connections and cold caches.
        transfer(clients)
        yield partial(transfer, clients)
        for client in clients:
            client.communicate(timeout=TIME_LIMIT_S)
    figures["kB of trace"] = run.trace_kb


def mariadb() -> Comparison:
    """MariaDB, with eight clients whose transactions each update two of four rows"""
    for number in range(CLIENTS):
        write_transfers(Path(f"{number}.sql"), seed=number)
    return Comparison(
        {name: InTurns(partial(bank, tracer), "transactions/s", harmonic_mean, TURNS)
         for name, tracer in (("bare", BARE), ("weft record", RECORD))},
        [ratio("weft record", "bare", "transactions/s", at_least=0.95)],
    )


BENCHMARKS = [mariadb]
