"""Describes the machine without identifying it."""

import platform
import re
from contextlib import suppress
from pathlib import Path

import jax

from emcom.machine import usable_cores
from emcom.plurals import counted


def describe_hardware() -> str:
    device, cores = jax.devices()[0], counted(usable_cores(), "core")
    if device.platform != "cpu":
        count = jax.local_device_count()
        return f"{f'{count} x ' if count > 1 else ''}{device.device_kind}, with {cores}"
    model = platform.machine()
    with suppress(OSError):
        if found := re.search(r"^model name\s*:\s*(.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            model = found[1].strip()
    return f"{model}, {cores}"
