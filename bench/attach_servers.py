"""Usage: attach_servers.py ROUNDS

Attaches to redis, nginx, memcached and python3 this many times, while clients check every answer
and never retry. Between the rounds, weft is sometimes killed at a random moment. It prints its
figures as JSON, and fails at the first crash, hang or wrong answer.

It needs weft on the PATH, and no Yama. It writes to the current folder.
"""

import hashlib
import json
import os
import random
import re
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from io import BufferedRWPair
from pathlib import Path

TIME_LIMIT_S = 120
KILL_EVERY = 4
PAGE = random.Random(1).randbytes(300_000)

NGINX_CONFIGURATION = """
daemon off; worker_processes 2; pid nginx.pid; error_log nginx.log; events {}
http {
    access_log off; sendfile on; keepalive_requests 1000000000; keepalive_timeout 600;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server { listen unix:nginx.socket; root .; }
}
"""

PYTHON_SERVER = """
import concurrent.futures, hashlib, socketserver, sqlite3, subprocess

def digest(word):
    if word.startswith("00"):
        word = subprocess.run(["echo", word], capture_output=True, text=True).stdout.strip()
    (word,) = sqlite3.connect(":memory:").execute("select ?", (word,)).fetchone()
    return hashlib.sha256(word.encode() * 1000).hexdigest()

class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        for line in self.rfile:
            with concurrent.futures.ThreadPoolExecutor() as pool:
                self.wfile.write(pool.submit(digest, line.decode().strip()).result().encode())

socketserver.ThreadingUnixStreamServer("python3.socket", Handler).serve_forever()
"""


def exchange(stream: BufferedRWPair, request: bytes, answer: bytes) -> None:
    stream.write(request)
    stream.flush()
    if (received := stream.read(len(answer))) != answer:
        raise ValueError(f"the answer to {request[:40]!r} is {received[:40]!r}")


def ask_redis(stream: BufferedRWPair, word: bytes) -> None:
    value = word * random.randint(1, 500)
    exchange(stream, b"SET %s %s\r\nGET %s\r\n" % (word[:2], value, word[:2]),
             b"+OK\r\n$%d\r\n%s\r\n" % (len(value), value))


def ask_memcached(stream: BufferedRWPair, word: bytes) -> None:
    key, value = word[:2], word * random.randint(1, 500)
    exchange(stream, b"set %s 0 0 %d\r\n%s\r\nget %s\r\n" % (key, len(value), value, key),
             b"STORED\r\nVALUE %s 0 %d\r\n%s\r\nEND\r\n" % (key, len(value), value))


def ask_nginx(stream: BufferedRWPair, word: bytes) -> None:
    exchange(stream, b"GET /page?%s HTTP/1.1\r\nHost: here\r\n\r\n" % word, b"HTTP/1.1 200 OK\r\n")
    while stream.readline().strip():
        pass
    exchange(stream, b"", PAGE)


def ask_python(stream: BufferedRWPair, word: bytes) -> None:
    exchange(stream, word + b"\n", hashlib.sha256(word * 1000).hexdigest().encode())


Question = Callable[[BufferedRWPair, bytes], None]

SERVERS: dict[str, tuple[list[str], Question]] = {
    "redis": (["redis-server", "--port", "0", "--unixsocket", "redis.socket", "--save", "2 1",
               "--logfile", "redis.log"], ask_redis),
    "nginx": (["/usr/sbin/nginx", "-e", "nginx.log", "-p", ".", "-c", "nginx.conf"], ask_nginx),
    "memcached": (["memcached", "-t", "4", "-s", "memcached.socket"], ask_memcached),
    "python3": ([sys.executable, "-c", PYTHON_SERVER], ask_python),
}

answers: Counter[str] = Counter()
problems: list[str] = []


def await_condition(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + TIME_LIMIT_S
    while not condition() and not problems:
        if time.monotonic() > deadline:
            problems.append(f"waited in vain for {what}")
        time.sleep(0.01)
    if problems:
        sys.exit("; ".join(problems))


def run_client(name: str, ask: Question) -> None:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            while connection.connect_ex(f"{name}.socket"):
                time.sleep(0.01)
            stream = connection.makefile("rwb")
            while True:
                for _ in range(random.randint(1, 20)):
                    ask(stream, random.randbytes(8).hex().encode())
                    answers[name] += 1
                time.sleep(random.uniform(0, 0.04))
    except (OSError, ValueError) as error:
        problems.append(f"{name}: {error}")


def await_answers() -> None:
    before = answers.copy()
    await_condition(lambda: all(answers[name] > before[name] for name in SERVERS), "the servers")


def kill_weft(command: list[str], longest_s: float) -> None:
    with subprocess.Popen([*command, "-o", "killed.trace"], stderr=subprocess.PIPE) as weft:
        time.sleep(random.uniform(0, longest_s))
        weft.kill()
        # The pipe ends once the collector and the injector have gone too.
        weft.communicate(timeout=TIME_LIMIT_S)


def record(command: list[str]) -> tuple[float, int]:
    """Returns how long it took, and how many processes were recorded from outside alone."""
    began = time.monotonic()
    weft = subprocess.run([*command, f"--duration={random.randint(1, 100)}ms"], text=True,
                          stderr=subprocess.PIPE, timeout=TIME_LIMIT_S, check=False)
    if weft.returncode:
        sys.exit(f"weft record exited with {weft.returncode}: {weft.stderr}")
    if re.search("outside|incomplete", weft.stderr):
        print(weft.stderr, file=sys.stderr)
    return time.monotonic() - began, weft.stderr.count("from outside alone")


def check_trace(pids: list[int]) -> None:
    report = json.loads(subprocess.check_output(["weft", "report", "--json"]))
    if missing := set(pids) - {process["pid"] for process in report["processes"]}:
        sys.exit(f"the trace lacks the processes {missing}")


def resident_kib(pids: list[int]) -> int:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") >> 10


def attach_repeatedly(pids: list[int], rounds: int) -> Counter[str]:
    command = ["weft", "record", "-p", ",".join(map(str, pids))]
    figures: Counter[str] = Counter()
    settled_kib = 0
    for number in range(rounds):
        took_s, outside = record(command)
        figures.update({"rounds": 1, "times from outside alone": outside})
        await_answers()
        if number % 50 == 0:
            check_trace(pids)
            print(f"round {number + 1}: {resident_kib(pids)} KiB", file=sys.stderr)
        if number == rounds // 2:
            settled_kib = resident_kib(pids)
        if number % KILL_EVERY == 0:
            kill_weft(command, took_s)
            figures["times weft was killed"] += 1
            await_answers()
    figures["KiB of growth in the second half"] = resident_kib(pids) - settled_kib
    return figures


def main() -> None:
    Path("nginx.conf").write_text(NGINX_CONFIGURATION)
    Path("page").write_bytes(PAGE)
    with ExitStack() as stack:
        pids = []
        for name, (command, ask) in SERVERS.items():
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            stack.callback(server.terminate)
            pids.append(server.pid)
            threading.Thread(target=run_client, args=(name, ask), daemon=True).start()
        await_answers()
        figures = attach_repeatedly(pids, int(sys.argv[1]))
        # The servers' masters would hide the crash of a worker or of a child.
        for log in Path("nginx.log"), Path("redis.log"):
            if found := re.search(".*(on signal|by signal|alert|CRASH).*", log.read_text()):
                sys.exit(f"{log}: {found[0]}")
        print(json.dumps({**figures, "answers checked": answers.total()}))


if __name__ == "__main__":
    main()
