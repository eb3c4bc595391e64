"""doctor, remote code, and the compose file."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests import tiny
from tests.servers import COMMAND, free_port, process, wait_until

COMPOSE = yaml.safe_load((Path(__file__).parents[1] / "compose.yaml").read_text())["services"]

OWN_CODE = """
import pathlib
from transformers import LlamaConfig, LlamaForCausalLM

pathlib.Path("it-ran").touch()

class OwnConfig(LlamaConfig):
    model_type = "own"

class OwnModel(LlamaForCausalLM):
    config_class = OwnConfig
"""


def change_config(folder, **changes):
    path = Path(folder, "config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_models_own_code_runs_only_if_the_worker_allows_it(
    cobeam, problems, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "code")
    )
    folder = tiny.save("own", "llama")
    Path(folder, "own.py").write_text(OWN_CODE)
    classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"}
    change_config(folder, model_type="own", auto_map=classes)
    cobeam("submit", problems, "--method=greedy", "--model=own", "--set=max_tokens=2", "--name=own")
    assert "--trust-remote-code" in cobeam("resume", "own", expect=2).stderr
    cobeam("doctor")
    assert not Path("it-ran").exists()
    assert cobeam.rows("resume", "own", "--trust-remote-code")[0]["done"] == 12
    assert Path("it-ran").exists()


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
    assert "GB would be free" in checks[-1]["detail"]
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
