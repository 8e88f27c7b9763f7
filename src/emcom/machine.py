"""How many cores and how much memory this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path, PurePosixPath

_CONTROL_GROUPS, _OWN_GROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_memory() -> float:
    """In bytes. A container or a cluster's job may have less than its machine."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if hasattr(os, "sysconf") else math.inf]
    with suppress(OSError):
        own = PurePosixPath(_OWN_GROUP.read_text().rpartition("0::/")[2].strip())
        files = (_CONTROL_GROUPS / group / "memory.max" for group in (own, *own.parents))
        limits += [int(text) for file in files if file.exists() and (text := file.read_text().strip()).isdecimal()]
    return min(limits)
