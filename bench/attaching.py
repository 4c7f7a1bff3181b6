"""What attaching to a running process costs, and the proof that it does no harm."""

import json
import signal
import subprocess
import sys
from functools import partial

from commands import Failure, background, workload
from compare import Comparison, Figures, figure, ratio

PAUSE_MS_MAX = 20
PROOF_ROUNDS = 500


def ask(program: subprocess.Popen[str], request: signal.Signals) -> float:
    assert program.stdout
    program.send_signal(request)
    return float(program.stdout.readline())


def attach_and_detach(program: subprocess.Popen[str]) -> Figures:
    command = ["weft", "record", "-p", str(program.pid)]
    ask(program, signal.SIGUSR1)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as weft:
        assert weft.stderr
        first_line = weft.stderr.readline()
        attach_ms = ask(program, signal.SIGUSR1)
        weft.terminate()
        weft.communicate()
    if "Ctrl-C" not in first_line:
        raise Failure(first_line)
    return {"ms of pause to attach": attach_ms,
            "ms of pause to detach": ask(program, signal.SIGUSR1)}


def run_pauses(attaches: bool) -> Figures:
    with background(workload("pauses")) as program:
        assert program.stdout
        program.stdout.readline()
        figures = attach_and_detach(program) if attaches else {}
        figures["ns"] = ask(program, signal.SIGUSR2)
        program.terminate()
    return figures


def attach() -> Comparison:
    """The pauses of a process with one thread, and then its lock + unlock + malloc + free"""
    return Comparison(
        {"bare": partial(run_pauses, False), "detached": partial(run_pauses, True)},
        [figure("detached", "ms of pause to attach", at_most=PAUSE_MS_MAX),
         figure("detached", "ms of pause to detach", at_most=PAUSE_MS_MAX),
         ratio("detached", "bare", "ns", at_most=1.02)],
    )


def run_proof() -> Figures:
    proof = subprocess.run([sys.executable, workload("attach_servers.py"), str(PROOF_ROUNDS)],
                           stdout=subprocess.PIPE, check=False)
    if proof.returncode:
        raise Failure("a server was harmed, or weft failed")
    return dict(json.loads(proof.stdout))


def attach_soak() -> Comparison:
    """500 attaches each to redis, nginx, memcached and python3 under load"""
    return Comparison(
        {"servers": run_proof},
        [figure("servers", "rounds", at_least=PROOF_ROUNDS, every_run=True),
         figure("servers", "times from outside alone", at_most=0, every_run=True)],
    )


BENCHMARKS = [attach, attach_soak]
