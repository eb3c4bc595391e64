"""Runs the server behind `cobeam view`."""

import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Thread

from cobeam.analysis.selection import runs_named
from cobeam.reasoning.errors import InputError
from cobeam.storage.database import Database


@contextmanager
def serving(database: Database, names: Sequence[str], port: int) -> Iterator[str]:
    """Serve the page on loopback while the block runs, and give its address. Port 0 is any."""
    import uvicorn

    from cobeam.report.server import make_app

    with database.read() as connection:
        runs_named(connection, names)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}; choose another"
        ) from error
    app = make_app(database, names, token := secrets.token_urlsafe(24))
    quiet = {"log_config": None, "access_log": False}  # A log would have the token in it.
    server = uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="off", **quiet))  # type: ignore[arg-type]
    thread = Thread(target=server.run, args=([listener],), name="view", daemon=True)
    with listener:
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        finally:
            server.should_exit = True
            thread.join()
