"""Running pure functions on a Ray cluster.

A task holds no state, so Ray may run it anywhere, and again if its worker dies. Each result is taken once.
"""

import logging
import os
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar
from unittest import mock
from urllib.parse import urlsplit

from plylens.errors import PlylensError, install_hint
from plylens.training.cluster.serialization import deserialize, serialize

Result = TypeVar("Result")

LOCAL, RUNNING_HERE = "local", "auto"
MAX_RETRIES = 10  # of one task: rules that crash every worker must not be tried for ever
PATIENCE = 10  # seconds


@contextmanager
def open_cluster(address: str | None) -> Iterator["Cluster | None"]:
    """Connect when first needed, unless the program is already connected."""
    cluster = None if address is None else Cluster(address.strip())
    try:
        yield cluster
    finally:
        if cluster:
            cluster.close()


class Cluster:
    def __init__(self, address: str) -> None:
        self._address, self._connected = address, False

    @property
    def cores(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 0))

    @property
    def cores_here(self) -> int:
        """How many of them this process has to share."""
        here = self._ray.get_runtime_context().get_node_id()
        return int(
            sum(node["Resources"].get("CPU", 0) for node in self._ray.nodes() if node["NodeID"] == here)
        )

    def map(self, function: Callable[..., Result], shares: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
        """Start one task for each tuple of arguments. All read `function` from the object store."""
        payload = self._ray.put(serialize(function))
        return map(self._result, [self._task.remote(payload, serialize(share)) for share in shares])

    def close(self) -> None:
        if self._connected:
            self._ray.shutdown()

    def _result(self, task: Any) -> Any:
        ray = self._ray
        while not ray.wait([task], timeout=PATIENCE)[0]:
            if not self.cores:
                print("The Ray cluster has no cores. Waiting for a machine to join.", file=sys.stderr)
        try:
            return ray.get(task)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, PlylensError):
                raise error.cause from None
            raise PlylensError(f"A Ray worker raised {error.cause!r}. Try it without Ray.") from error
        except ray.exceptions.RayError as error:
            raise PlylensError(f"Ray gave up on a task: {str(error).splitlines()[0]}") from error

    @cached_property
    def _task(self) -> Any:
        return self._ray.remote(num_cpus=1, max_retries=MAX_RETRIES)(_call)

    @cached_property
    def _ray(self) -> Any:
        try:
            import ray
        except ImportError:
            raise PlylensError(f"Ray is not installed. {install_hint('ray')}") from None
        os.environ.setdefault("RAY_TQDM_PATCH_PRINT", "0")  # Numba cannot compile Ray's own print
        if ray.is_initialized():
            return ray
        quietly: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
        if self._address.lower() == LOCAL:
            with kept_to_this_machine():
                ray.init(LOCAL, num_gpus=0, include_dashboard=False, **quietly)
        else:
            try:
                _knock(self._address)
                ray.init(self._address, **quietly)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                raise PlylensError(
                    f"Cannot join the Ray cluster at {self._address}: {' '.join(str(error).split())[:400]}\n"
                    "Run this on one of its machines, after `ray start`."
                ) from error
        self._connected = True
        return ray


@contextmanager
def kept_to_this_machine() -> Iterator[None]:
    """A cluster that starts in this block listens on loopback, and calls nobody.

    Even with the dashboard and statistics off, Ray's API server asks for cloud metadata. It has no switch.
    """
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
        mock.patch.dict(os.environ, loopback),
    ):
        yield


def _knock(address: str) -> None:
    """Ray itself tries a wrong address for many minutes."""
    if address != RUNNING_HERE:
        place = urlsplit(f"//{address}")
        if not place.hostname or not place.port:
            raise ValueError(f"give {LOCAL}, {RUNNING_HERE}, or the head's HOST:PORT.")
        socket.create_connection((place.hostname, place.port), PATIENCE).close()


def _call(function: bytes, arguments: bytes) -> Any:
    return deserialize(function)(*deserialize(arguments))
