"""Connects to a Ray cluster, or starts one that talks to nothing outside this machine."""

import logging
import os
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

import ray

from emcom.errors import EmcomError
from emcom.machine import usable_cores

_ANSWER_SECONDS = 5


def check_reachable(address: str | None) -> None:
    """Ray itself would keep trying for minutes."""
    address = _chosen(address)
    if address in ("local", "auto") or ray.is_initialized():
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise EmcomError(f"'{address}' is not a Ray address. Give HOST:PORT, as `ray start --head` prints it.")
    try:
        socket.create_connection((host, port), _ANSWER_SECONDS).close()
    except OSError as error:
        raise _unreachable(address, error.strerror or error) from None


@contextmanager
def connected(address: str | None, runtime_env: dict[str, Any]) -> Iterator[None]:
    """A connection that the caller has made already is used as it is, and left open."""
    if ray.is_initialized():
        yield
        return
    address, on_sigterm = _chosen(address), signal.getsignal(signal.SIGTERM)
    options: dict[str, Any] = {"runtime_env": runtime_env, "logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            with keeping_to_this_machine():
                # Ray would ask the cloud's metadata service about any TPU that it found.
                ray.init(address, num_cpus=usable_cores(), resources={"TPU": 0}, include_dashboard=False, **options)
        else:
            try:
                ray.init(address, **options)
            except (ConnectionError, RuntimeError, ValueError) as error:
                raise _unreachable(address, error) from None
        # Ray reports a dead node on standard output, which is kept for results.
        with redirect_stdout(sys.stderr):
            yield
    finally:
        ray.shutdown()
        # Ray puts in a handler of its own, and leaves it there.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)


@contextmanager
def keeping_to_this_machine() -> Iterator[None]:
    """Ray nodes started in the block listen on loopback only, and contact no other host."""
    # With clusters off, Ray does not learn its own address by aiming a socket at a public name server.
    switches = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, switches),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and statistics off, that server asks three clouds' metadata services where it is.
        # Ray has no switch for it.
        patch("ray._private.node.Node.start_api_server"),
        warnings.catch_warnings(),
    ):
        # JAX warns of every fork, but Ray's children start another program at once.
        warnings.filterwarnings("ignore", r"os\.fork\(\) was called")
        yield


def _chosen(address: str | None) -> str:
    return address or os.environ.get("RAY_ADDRESS") or "local"


def _unreachable(address: str, cause: object) -> EmcomError:
    return EmcomError(
        f"Cannot reach a Ray cluster at {address}: {str(cause).rstrip('.')}. Check the address with `ray status`, "
        "or give --address local to start Ray on this machine."
    )
