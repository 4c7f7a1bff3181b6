"""Usage: terminal.py STEP...

Works an interactive shell on a real terminal. A step is "type:TEXT", with Python's escapes,
"see:TEXT", which waits for that output, "signal:NAME", for the leader of the foreground job, or
"hang-up:". Prints what the terminal showed.
"""
import os
import pty
import select
import signal
import sys

TIMEOUT_S = 60


def main():
    shell, terminal = pty.fork()
    if shell == 0:
        # A test runner may have been started with some of these ignored.
        for name in "INT", "QUIT", "HUP", "PIPE", "TSTP", "TTIN", "TTOU":
            signal.signal(getattr(signal, "SIG" + name), signal.SIG_DFL)
        os.environ.update(PS1="prompt> ", TERM="dumb", HISTFILE="")
        os.execvp("bash", ["bash", "--norc", "--noediting", "-i"])

    unread = b""
    for step in sys.argv[1:]:
        action, text = step.split(":", 1)
        data = text.encode().decode("unicode_escape").encode()
        if action == "type":
            os.write(terminal, data)
        elif action == "signal":
            os.kill(os.tcgetpgrp(terminal), getattr(signal, "SIG" + text))
        elif action == "hang-up":
            os.close(terminal)
            os.waitpid(shell, 0)
        else:
            while data not in unread:
                if not select.select([terminal], [], [], TIMEOUT_S)[0]:
                    sys.exit(f"never saw {text!r} in {unread!r}")
                shown = os.read(terminal, 4096)
                sys.stdout.buffer.write(shown)
                unread += shown
            unread = unread.split(data, 1)[1]


main()
