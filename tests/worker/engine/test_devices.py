"""A machine whose GPU torch cannot use."""

import os
import warnings

import pytest
import torch

from cobeam.reasoning.errors import InputError
from cobeam.worker.engine import devices
from cobeam.worker.engine.devices import resolve_device

TOO_OLD = "The NVIDIA driver on your system is too old (found version 11040)."
CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _no_card(tmp_path, monkeypatch):
    """A CUDA build of torch, on a machine with only a network card of NVIDIA's."""

    def fail():
        raise RuntimeError(TOO_OLD)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.cuda, "init", fail)
    monkeypatch.setattr(devices, "_PCI_DEVICES", tmp_path)
    devices._warn_once.cache_clear()
    plug_in(tmp_path / "0000:01:00.0", "pci:v000010DEd00000373sv000010DEsd0000CB84bc02sc00i00")


def plug_in(folder, identity):
    folder.mkdir()
    (folder / "modalias").write_text(identity + "\n")


@pytest.fixture(params=["the PCI bus", "nvidia-smi", "NVML"])
def _card(request, tmp_path, monkeypatch):
    if request.param == "the PCI bus":
        plug_in(tmp_path / "0000:02:00.0", "pci:v000010DEd00002330sv000010DEsd000016C1bc03sc02i00")
    elif request.param == "nvidia-smi":
        (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: NVIDIA H100'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    else:
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def devices_row(cobeam, expect):
    (row,) = [row for row in cobeam.rows("doctor", expect=expect) if row["check"] == "devices"]
    return row["ok"], row["detail"]


def test_without_a_card_a_cuda_build_takes_the_cpu_without_a_word(cobeam, caplog):
    assert (resolve_device(None), caplog.text) == (CPU, "")
    assert "GPU" not in devices_row(cobeam, 0)[1]


@pytest.mark.usefixtures("_card")
def test_a_card_that_cannot_be_started_stops_a_run_and_fails_the_doctor(cobeam, small_cbs):
    error = cobeam.error("run", *small_cbs)
    assert TOO_OLD in error
    assert "--device cpu" in error
    assert cobeam.rows("runs") == []
    assert devices_row(cobeam, 1) == (False, error.removeprefix("Error: "))


@pytest.mark.usefixtures("_card")
@pytest.mark.parametrize("visible", ["", "-1"])
def test_the_cpu_serves_if_it_is_named_or_the_cards_are_hidden(visible, monkeypatch, caplog):
    assert resolve_device("cpu") == CPU
    monkeypatch.setitem(os.environ, "CUDA_VISIBLE_DEVICES", visible)
    assert (resolve_device(None), caplog.text) == (CPU, "")


@pytest.mark.usefixtures("_card")
def test_a_cpu_build_beside_a_card_says_so_once(cobeam, monkeypatch, caplog):
    monkeypatch.setattr(torch.version, "cuda", None)
    assert [resolve_device(None), resolve_device(None)] == [CPU, CPU]
    assert caplog.text.count("is a build without CUDA") == 1
    ok, detail = devices_row(cobeam, 0)
    assert ok
    assert "this machine has a GPU, but torch" in detail


def test_a_named_card_gives_the_cause_that_torch_warns_of(monkeypatch):
    monkeypatch.setattr(
        torch.cuda, "is_available", lambda: bool(warnings.warn("Error 804", stacklevel=1))
    )
    with pytest.raises(InputError, match=r"no device cuda:0: torch cannot start CUDA 13.0: Error"):
        resolve_device("cuda:0")


def test_a_card_that_torch_has_no_code_for_fails_the_doctor(cobeam, monkeypatch):
    def no_code(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "zeros", no_code)
    assert "torch cannot start cuda:0: CUDA error: no kernel image" in devices_row(cobeam, 1)[1]
