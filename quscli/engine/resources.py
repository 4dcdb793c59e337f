"""How many workers this machine, its containers and its batch system allow."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

ALLOCATED_CPUS = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NCPUS", "PBS_NUM_PPN", "NSLOTS", "LSB_DJOB_NUMPROC")
MB = 1 << 20


def worker_count(bytes_each: int, root: Path = Path("/")) -> int:
    cpus = min(_cpu_limits(root))
    return max(1, min([cpus, *(limit // bytes_each for limit in _memory_limits(root, cpus))]))


def _cpu_limits(root: Path) -> Iterator[int]:
    yield len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    yield from filter(None, map(_variable, ALLOCATED_CPUS))
    for group in _cgroups(root, "cpu"):
        share = (
            _numbers(group / "cpu.max") + _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        )
        if len(share) == 2:  # Without a limit, the quota reads "max" or "-1".
            yield math.ceil(share[0] / share[1])


def _memory_limits(root: Path, cpus: int) -> Iterator[int]:
    yield from (int(line.split()[1]) << 10 for line in _lines(root / "proc/meminfo") if "MemAvailable" in line)
    yield from filter(None, (_variable("SLURM_MEM_PER_NODE") * MB, _variable("SLURM_MEM_PER_CPU") * cpus * MB))
    for group in _cgroups(root, "memory"):
        yield from _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")


def _cgroups(root: Path, controller: str) -> Iterator[Path]:
    """This process's control group and all above it, in either version of cgroups."""
    for _, controllers, group in (line.split(":", 2) for line in _lines(root / "proc/self/cgroup")):
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / level for level in (own, *own.parents))


def _variable(name: str) -> int:
    return int(value) if (value := os.environ.get(name, "")).isdigit() else 0


def _numbers(path: Path) -> list[int]:
    return [int(word) for line in _lines(path) for word in line.split() if word.isdigit()]


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return path.read_text().splitlines()
    return []
