"""The memory that a worker counts on, under cgroups and rlimits."""

import resource
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from cobeam.worker.engine import memory
from cobeam.worker.engine.devices import default_cache_bytes

SLURM_V2 = {
    "slurm/job/memory.max": "1000",
    "slurm/job/memory.current": "900",
    "slurm/job/memory.stat": "anon 400\nactive_file 200\ninactive_file 300\nfile_mapped 100\n",
    "slurm/job/step/memory.max": "max",
    "slurm/memory.max": "5000",
}
DOCKER_V1 = {
    "memory/memory.limit_in_bytes": "1000",
    "memory/memory.usage_in_bytes": "700",
    "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200\n",
}


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/slurm/job/step\n", SLURM_V2),
        ("0::/\n", {"memory.high": "500"}),
        ("3:cpu,cpuacct:/docker/a\n2:memory:/docker/a\n", DOCKER_V1),
    ],
)
def test_the_cache_is_a_share_of_what_the_cgroups_leave(monkeypatch, memberships, files):
    for name, content in {"memberships": memberships, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    monkeypatch.setattr(memory, "_MEMBERSHIPS", Path("memberships"))
    monkeypatch.setattr(memory, "_CGROUPS", Path())
    assert default_cache_bytes(torch.device("cpu")) == 0.4 * 500


@pytest.mark.parametrize("kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_RSS])
def test_an_rlimit_counts(kind):
    script = f"""if True:
        import resource
        from cobeam.worker.engine.memory import available_memory
        resource.setrlimit({kind}, (2**29, 2**29))
        print(available_memory())"""
    assert 2**28 < int(subprocess.check_output([sys.executable, "-c", script])) < 2**29
