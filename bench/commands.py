"""Runs commands, each with a time limit."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

TIME_LIMIT_S = 120


class Failure(Exception):
    """A benchmark cannot go on."""


def workload(name: str) -> str:
    """bench/run stages the workloads beside this file."""
    return str(Path(__file__).with_name(name))


@contextmanager
def background(*command: str, stdin: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[str]]:
    """The command has a process group of its own, so that giving up on it ends its children too."""
    with tempfile.TemporaryFile("w+", errors="replace") as errors, subprocess.Popen(
        command, stdin=stdin, stdout=subprocess.PIPE, stderr=errors,
        text=True, process_group=0,
    ) as process:
        try:
            yield process
            process.wait(TIME_LIMIT_S)
        except subprocess.TimeoutExpired as error:
            raise Failure(str(error)) from None
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            elif process.returncode:
                errors.seek(0)
                raise Failure(f"{' '.join(command)}: status {process.returncode}: "
                              f"{errors.read().strip()}")


def output(*command: str) -> str:
    with background(*command) as process:
        return process.communicate(timeout=TIME_LIMIT_S)[0]


@contextmanager
def taking_turns(*command: str) -> Iterator[Callable[[], float]]:
    """For a command that prints a number at once, and another for each line of its input."""
    with background(*command, stdin=subprocess.PIPE) as process:
        def next_number() -> float:
            assert process.stdout
            # A peer may print lines of its own.
            for line in process.stdout:
                with suppress(ValueError):
                    return float(line)
            process.wait()
            raise Failure(f"{' '.join(command)} printed no number")

        def turn() -> float:
            print(file=process.stdin, flush=True)
            return next_number()

        # The first turn pays for symbol binding and cold caches.
        next_number()
        yield turn
        process.communicate(timeout=TIME_LIMIT_S)


def seconds(*command: str) -> float:
    began = time.monotonic()
    output(*command)
    return time.monotonic() - began


def comes_true(condition: Callable[[], bool], timeout_s: float = 10) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
