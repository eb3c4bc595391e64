"""doctor and the compose file."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support import CHECKOUT
from tests.support.servers import COMMAND, free_port, process, wait_until
from tests.support.tiny import change_config

COMPOSE = yaml.safe_load((CHECKOUT / "compose.yaml").read_text())["services"]


def test_doctor_checks_the_models_of_waiting_runs(cobeam, cluster, small_cbs):
    cobeam("submit", *small_cbs)
    checks = {row["check"]: row["detail"] for row in cobeam.rows("doctor")}
    assert list(checks) == ["database", "schema", "broker", "devices", "models"]
    assert checks["models"].count("fits") == 2


def test_doctor_names_each_fault_and_no_password_and_creates_nothing(cobeam, tiny_models):
    change_config(shutil.copytree(tiny_models[0], "giant"), intermediate_size=10**12)
    broker = f"--broker=redis://:hunter2@127.0.0.1:{free_port()}"
    checks = cobeam.rows("doctor", "--model=giant", broker, expect=1)
    assert [row["check"] for row in checks if not row["ok"]] == ["broker", "models"]
    assert "GB are free" in checks[-1]["detail"]
    assert "hunter2" not in str(checks)
    assert not Path("cobeam.db").exists()


def test_the_compose_files_commands_work(cobeam, cluster, problems, server):
    subprocess.run([COMMAND, *COMPOSE["migrate"]["command"]], check=True)
    check = COMPOSE["worker"]["healthcheck"]["test"][1].replace("$$", "$")
    path = {"PATH": f"{COMMAND.parent}:{os.environ['PATH']}"}

    def healthy():
        return subprocess.call(["sh", "-c", check], env=os.environ | path) == 0

    assert not healthy()
    with process(*COMPOSE["worker"]["command"]):
        wait_until(healthy)
        assert cobeam.rows("run", problems, "--method=greedy", server.models[0])[0]["done"] == 12


@pytest.mark.parametrize("name", COMPOSE)
def test_no_service_has_a_built_in_password_or_a_port_beyond_loopback(name):
    service = COMPOSE[name]
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    secrets = [
        value for key, value in service["environment"].items() if "PASSWORD" in key or "AUTH" in key
    ]
    assert secrets
    assert all(value.startswith("${") and ":-" not in value for value in secrets)


@pytest.mark.parametrize(("profile", "expected"), [("", ["worker"]), ("gpu", ["gpu-worker"])])
def test_a_profile_starts_one_kind_of_worker(profile, expected):
    started = (name for name, each in COMPOSE.items() if profile in each.get("profiles", [profile]))
    assert [name for name in started if COMPOSE[name].get("command") == ["worker"]] == expected


def test_no_two_services_build_the_same_tag():
    tags = [each.get("image", name) for name, each in COMPOSE.items() if "build" in each]
    assert len(tags) == len(set(tags)) == 3
