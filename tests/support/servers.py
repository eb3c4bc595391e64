"""Real Redis and PostgreSQL servers on free loopback ports."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

COMMAND = Path(sys.executable).with_name("cobeam")


@dataclass(frozen=True)
class Server:
    url: str
    start: Callable[[], None]
    stop: Callable[[], None]  # As abruptly as a crash.


@contextmanager
def process(*arguments, **options):
    """The `cobeam` command."""
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([COMMAND, *map(str, arguments)], **options) as started:
        try:
            yield started
        finally:
            started.kill()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def find_binary(name, package):
    off_path = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (off_path and off_path[-1]):
        return Path(found).resolve() if name == "initdb" else Path(found)
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{name} is not installed (Debian package: {package})")


@contextmanager
def redis_server():
    binary, port = find_binary("redis-server", "redis-server"), free_port()
    command = [binary, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    running = []

    def start():
        running.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        wait_until(lambda: listening(port))

    def stop():
        while running:
            running[-1].kill()
            running.pop().wait()

    start()
    try:
        yield Server(f"redis://127.0.0.1:{port}/0", start, stop)
    finally:
        stop()


@contextmanager
def postgresql_server(*, durable=False):
    binaries, port = find_binary("initdb", "postgresql").parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [binaries / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "cobeam", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -c fsync={durable}"
        server = Server(
            f"postgresql://cobeam@127.0.0.1:{port}",
            lambda: call("pg_ctl", "-o", options, "-l", f"{folder}/log", "start"),
            lambda: call("pg_ctl", "-m", "immediate", "stop"),
        )
        server.start()
        try:
            yield server
        finally:
            server.stop()


class _HttpServer(ThreadingHTTPServer):
    request_queue_size = 512


@contextmanager
def http_server(handler):
    with _HttpServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
