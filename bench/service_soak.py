"""A service that is reloaded, upgraded and crashed for ten minutes, while its relay is killed once.

Three copies of it run at once, each under another kind of recording.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from commands import Failure, background, comes_true, output, workload
from compare import Comparison, Figures, figure
from tracers import Json

SOAK_S = 600
LIMIT_KIB = {"flight": (16 << 10) * (os.cpu_count() or 1),
             "stream": (2 << 10) * (os.cpu_count() or 1),
             "chunks": 2 << 10}


class Relay:
    def __init__(self) -> None:
        with ExitStack() as stack:
            sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in "CDL"]
            self.ports = [each.getsockname()[1] for each in sockets]
        self.url = f"net://127.0.0.1:{self.ports[0]}:{self.ports[1]}"
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            ["lttng-relayd", f"--output={Path.cwd()}/relay",
             *(f"-{flag}tcp://127.0.0.1:{port}" for flag, port in zip("CDL", self.ports))],
            stderr=subprocess.DEVNULL)
        if not comes_true(lambda: output("ss", "-Hltnp").count(f"pid={self.process.pid},") == 3):
            self.kill()
            raise Failure("the relay did not start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


def install(program: str) -> None:
    """Replaces the file as a package manager does, so that the old binary is gone."""
    shutil.copy(workload(program), "server.new")
    os.rename("server.new", "server")


@contextmanager
def recording(name: str, *options: str) -> Iterator[int]:
    with background("weft", "record", f"--label=kind={name}", f"--max-size={LIMIT_KIB[name]}KiB",
                    *options, "--", "./server") as recorder:
        yield recorder.pid
        recorder.terminate()


def children(pid: int | str) -> list[str]:
    return output("pgrep", "-x", "-P", str(pid), "server").split()


def disk_kib(pattern: str) -> float:
    """Counts each file once, although a rotation may move it while the folders are walked."""
    blocks: dict[int, int] = {}
    for top in Path().glob(pattern):
        for folder, _, files in os.walk(top):
            for name in [".", *files]:
                with suppress(FileNotFoundError):
                    status = os.lstat(Path(folder, name))
                    blocks[status.st_ino] = status.st_blocks
    return sum(blocks.values()) / 2


def run_schedule(recorders: list[int], relay: Relay) -> Figures:
    """Returns the most of its limit that each place has used."""
    def send(number: int) -> None:
        for recorder in recorders:
            os.kill(recorder, number)

    def crash() -> None:
        for recorder in recorders:
            os.kill(int(children(children(recorder)[0])[0]), signal.SIGSEGV)

    def upgrade() -> None:
        install("prefork-upgraded")
        send(signal.SIGUSR2)

    def snapshot() -> None:
        output("weft", "snapshot", "-i", "flight")

    # The times are in percent of the soak.
    schedule: list[tuple[int, Callable[[], None]]] = [(14, relay.kill), (22, relay.start),
                                                      (51, upgrade)]
    schedule += [(percent, snapshot) for percent in range(4, 101, 4)]
    schedule += [(percent, lambda: send(signal.SIGHUP)) for percent in range(5, 100, 10)]
    schedule += [(percent, crash) for percent in range(9, 100, 10)]
    places = {"flight": "flight", "flight on the relay": "relay/*/*=flight*",
              "stream on the relay": "relay/*/*=stream*", "chunks": "chunks"}
    used = dict.fromkeys(places, 0.0)
    began = time.monotonic()
    for percent, action in sorted(schedule, key=lambda step: step[0]):
        while time.monotonic() < began + SOAK_S * percent / 100:
            for place, pattern in places.items():
                used[place] = max(used[place], disk_kib(pattern) / LIMIT_KIB[place.split()[0]])
            time.sleep(0.25)
        action()
    return {f"of the limit: {place}": share for place, share in used.items()}


def read(folder: Path | str, *options: str) -> Json:
    report: Json = json.loads(output("weft", "report", "--json", "-i", str(folder), *options))
    return report


def has_names(report: Json) -> bool:
    """The lock, its holder and the master's leak are named, whichever version was running."""
    holders = [frame["function"] for lock in report["locks"] if lock["name"] == "table_lock"
               for holder in lock["holders"] for frame in holder["stack"] or []]
    keepers = [row["stack"][0]["function"] for row in report["heap"]["stacks"] if row["stack"]]
    return all(any(str(name).startswith(wanted) for name in names)
               for wanted, names in (("handle_request", holders), ("remember_client", keepers)))


def count_bad(folders: list[Path]) -> int:
    bad = 0
    for folder in folders:
        report = read(folder)
        if not report["complete"] or not has_names(report):
            print(f"    {folder}: {[note['message'] for note in report['notes']]}")
            bad += 1
    return bad


def shows_leak(report: Json) -> bool:
    return any(row["stack"][0]["function"] == "remember_client_v2"
               for row in report["heap"]["growing"])


def judge() -> Figures:
    alerted = sorted(Path("alerts").iterdir())
    sent = list(Path().glob("relay/*/*=flight*/*"))
    chunks = sorted(Path("chunks/archives").iterdir())
    stream = read("relay", "--label=kind=stream")
    return {"snapshots": len(alerted), "snapshots on the relay": len(sent),
            "snapshots of crashes": sum("-crash-" in folder.name for folder in alerted),
            "pieces with a loss or without names": count_bad(alerted + sent + chunks[1:-1]),
            "streams with names that state the outage": has_names(stream) and any(
                note["code"] == "relay-outage" for note in stream["notes"]),
            "recordings that show the leak": sum(
                map(shows_leak, (read("flight"), stream, read("chunks"))))}


def serve() -> Figures:
    install("prefork")
    os.mkdir("alerts")
    relay = Relay()
    try:
        # Each snapshot is copied before --max-size removes it, and is read after the upgrade.
        with (recording("flight", f"--url={relay.url}", "-o", "flight", "--flight-recorder=2MiB",
                        "--on-snapshot=cp -r -t alerts") as flight,
              recording("stream", f"--url={relay.url}") as stream,
              recording("chunks", "-o", "chunks") as chunks):
            used = run_schedule([flight, stream, chunks], relay)
    finally:
        relay.kill()
    return used | judge()


def service_soak() -> Comparison:
    """a service that is reloaded, upgraded and crashed for ten minutes, and loses its relay once"""
    targets = {f"of the limit: {place}": (0.1, 1) for place in
               ("flight", "flight on the relay", "stream on the relay", "chunks")}
    targets |= {"snapshots": (35, 35), "snapshots of crashes": (10, 10),
                "snapshots on the relay": (5, 35), "pieces with a loss or without names": (0, 0),
                "streams with names that state the outage": (1, 1),
                "recordings that show the leak": (3, 3)}
    return Comparison({"service": serve},
                      [figure("service", unit, at_least=low, at_most=high, every_run=True)
                       for unit, (low, high) in targets.items()])


BENCHMARKS = [service_soak]
