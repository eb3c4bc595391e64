"""Measures the memory that this process may still take, under Slurm, Docker or `ulimit` too."""

import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

# By a hierarchy's controller: the files of its limits and its usage, and its word for mapped files.
_CGROUP_FILES = {
    "": (("memory.max", "memory.high"), "memory.current", "file_mapped"),
    "memory": (("memory.limit_in_bytes",), "memory.usage_in_bytes", "mapped_file"),
}


def available_memory() -> int:
    """Give the least of the bytes that the machine, the cgroups and the rlimits leave."""
    return max(0, min(psutil.virtual_memory().available, *_left_by_rlimits(), *_left_by_cgroups()))


def _left_by_rlimits() -> Iterator[int]:
    held = psutil.Process().memory_info()
    for kind, used in (
        (resource.RLIMIT_AS, held.vms),
        (resource.RLIMIT_DATA, getattr(held, "data", 0)),
        (resource.RLIMIT_RSS, held.rss),  # Linux ignores it, but Slurm sets it and kills by it.
    ):
        limit, _ = resource.getrlimit(kind)
        yield (2**63 if limit == resource.RLIM_INFINITY else limit) - used


def _left_by_cgroups() -> Iterator[int]:
    """Look at each cgroup up to the root. In a container, the root that it sees is its own."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        for controller in _CGROUP_FILES.keys() & controllers.split(","):
            limits, usage, mapped = _CGROUP_FILES[controller]
            own = Path(path.lstrip("/"))
            for folder in (_CGROUPS / controller / each for each in (own, *own.parents)):
                for limit in limits:
                    with suppress(OSError, ValueError):  # It is hidden, or its limit is "max".
                        yield int((folder / limit).read_text()) - _used(folder, usage, mapped)


def _used(cgroup: Path, usage: str, mapped: str) -> int:
    """Count cached files as free, but for mapped ones, which are weights and libraries in use."""
    used = 0
    with suppress(OSError):
        used = int((cgroup / usage).read_text())
        stat = dict(map(str.split, (cgroup / "memory.stat").read_text().splitlines()))
        active, inactive, in_use = (
            int(stat.get(f"total_{key}", stat.get(key, 0)))
            for key in ("active_file", "inactive_file", mapped)
        )
        used -= max(0, active + inactive - in_use)
    return used
