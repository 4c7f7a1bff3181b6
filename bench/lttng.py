"""Private session daemons, and ordinary sessions in them."""

import itertools
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

from commands import TIME_LIMIT_S, Failure, comes_true, output
from compare import IncompleteTrace

session_numbers = itertools.count()


def has_ended(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def stop_daemon(home: str) -> None:
    try:
        pid = int(Path(home, ".lttng/lttng-sessiond.pid").read_text())
        os.kill(pid, signal.SIGTERM)
    except (FileNotFoundError, ProcessLookupError):
        return
    # A daemon that is stuck ignores SIGTERM.
    if not comes_true(lambda: has_ended(pid)):
        consumers = subprocess.run(["pgrep", "-P", str(pid)], stdout=subprocess.PIPE).stdout
        for stuck in [pid, *map(int, consumers.split())]:
            with suppress(ProcessLookupError):
                os.kill(stuck, signal.SIGKILL)


@contextmanager
def private_home() -> Iterator[None]:
    """Switches to a home with no daemon. A daemon that is started there is stopped afterwards."""
    outer = os.environ.get("LTTNG_HOME", "")
    # The path is short, because it holds sockets.
    with tempfile.TemporaryDirectory(prefix="weft-home.", dir="/tmp") as home:
        os.environ.update(LTTNG_HOME=home, HOME=home)
        try:
            listing = subprocess.run(["lttng", "list"], capture_output=True, timeout=TIME_LIMIT_S)
            if listing.returncode == 0:
                raise Failure("a member of group 'tracing' cannot have a daemon of its own while "
                              "root's runs; use sudo, which runs the benchmarks as nobody")
            yield
        finally:
            stop_daemon(home)
            os.environ.update(LTTNG_HOME=outer, HOME=outer)


def start_daemon() -> None:
    output("lttng-sessiond", "--daemonize", "--no-kernel")


@contextmanager
def session(events: str, trace: Path) -> Iterator[list[str]]:
    """Runs a session for one process, and yields the words to put before its command.

    The channel blocks, as a writer that discards events would look faster.
    """
    name = f"bench-{next(session_numbers)}"
    output("lttng", "create", name, f"--output={trace}")
    try:
        output("lttng", "enable-channel", "-u", "-s", name, "--subbuf-size=4M", "--num-subbuf=8",
               "--blocking-timeout=5000000", "main")
        output("lttng", "enable-event", "-u", "-s", name, "-c", "main", events)
        output("lttng", "untrack", "-u", "-s", name, "--vpid", "--all")
        output("lttng", "start", name)
        yield ["sh", "-ec", f'lttng track -u -s {name} --vpid=$$ >&2; exec "$@"', "sh"]
        output("lttng", "stop", name)
        listing = ElementTree.fromstring(output("lttng", "--mi=xml", "list", name))
        if listing.findtext(".//{*}discarded_events") != "0":
            raise IncompleteTrace("LTTng discarded events")
    finally:
        output("lttng", "destroy", "--no-wait", name)
