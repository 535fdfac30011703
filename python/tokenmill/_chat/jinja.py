"""Jinja2, for what the engine's own evaluator does not cover.

A template is someone else's code, and Jinja2's sandbox bounds neither time nor memory. So it runs in a
process of its own, which answers each line of JSON with one:

    request   {"template", "variables", "seconds", "memory_bytes", "output_bytes"}
    reply     {"text", "generated": [[begin, end], ...]} in bytes, or {"error"}, or {"limit"}
"""

import atexit
import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

_idle: list[subprocess.Popen[bytes]] = []


def render(request: bytes) -> bytes:
    """Each thread that is in here has a worker to itself."""
    try:
        worker = _idle.pop()
    except IndexError:
        script = Path(__file__).with_name("jinja_worker.py")
        # In a session of its own, Ctrl-C is the caller's to handle. The worker ends when its input does.
        worker = subprocess.Popen(
            [sys.executable, "-I", script, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
    assert worker.stdin and worker.stdout
    reply = b""
    try:
        with contextlib.suppress(BrokenPipeError):
            worker.stdin.write(request + b"\n")
            worker.stdin.flush()
            reply = worker.stdout.readline()
    finally:
        _idle.append(worker) if reply.endswith(b"\n") else _stop(worker)
    if reply.endswith(b"\n"):
        return reply
    cause = "it runs too long" if worker.returncode == -signal.SIGPROF else "Jinja2's process ended"
    return json.dumps({"limit": cause}).encode()


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


@atexit.register
def _stop_all() -> None:
    while _idle:
        _stop(_idle.pop())


os.register_at_fork(after_in_child=_idle.clear)
