"""Whom the server of `cobeam view` answers, and what it lets them do."""

import signal
import socket
import subprocess
from urllib.parse import urlsplit

import httpx2
import pytest

from cobeam.api import Client
from tests.support.servers import process


def test_it_answers_only_reads_with_the_token_and_a_loopback_host(morning):
    with Client(morning) as client, client.live_view("first", "a") as address:
        url = urlsplit(address)
        assert url.hostname == "127.0.0.1"

        def ask(path, query=url.query, method="GET", host="localhost:9"):
            with httpx2.Client(trust_env=False, headers={"Host": host}) as http:
                return http.request(method, f"http://{url.netloc}/{path}?{query}")

        for path in ("", "status", "accuracy", "problems", "problem"):
            assert ask(path).status_code == 200
            for wrong in ({"query": ""}, {"query": "token=é"}, {"host": "localhost.example:9"}):
                assert ask(path, **wrong).status_code == 403
            assert ask(path, method="POST").status_code == 405
        assert ask("").headers["Referrer-Policy"] == "no-referrer"
        assert "capable" not in ask("analysis").json()["html"]

        assert ask("problem", f"{url.query}&run=first&problem=1").json()["twins"] == {"a": "1"}
        assert ask("problems", f"{url.query}&runs=a&runs=votes&most=-1").json()["total"] == 8
        for query in ("run=votes&problem=1", "run=first&problem=%00"):
            assert list(ask("problem", f"{url.query}&{query}").json()) == ["fault"]


def test_the_command_prints_its_address_and_stops_at_ctrl_c(cobeam, night):
    assert "start a run first" in cobeam.error("view")
    db = f"--db=sqlite:///{night}"
    assert "unknown run 'frist'" in cobeam.error("view", "frist", db)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another" in cobeam.error("view", db, f"--port={taken.getsockname()[1]}")
    with process("view", db, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        assert "<title>cobeam: all runs" in httpx2.get(address, trust_env=False).text
        server.send_signal(signal.SIGINT)
        assert server.wait(20) == 0
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(address, trust_env=False)
