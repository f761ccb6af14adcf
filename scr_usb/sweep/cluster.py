"""A private Ray on this machine or the user's cluster, and what each trial gets of it."""

import logging
import math
import os
import secrets
import site
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from scr_usb.errors import ScrError, first_line

_BYTES_A_TRIAL = 4 * 2**30
_TOKEN = secrets.token_hex(32)
"""Ray keeps the first that a process sees, and a search starts Ray again for its winners."""
_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # Trials resume from their own folders, so Tune's pickled state is never read.
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",
}


def private_environment(home: Path) -> dict[str, str]:
    """For Ray's daemons: loopback only, a token, and no request to any other host."""
    # Even with usage statistics off, Ray asks the clouds' metadata addresses where it runs,
    # unless its home folder has this file.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return _ALWAYS | {
        **dict.fromkeys(["HOME", "USERPROFILE"], str(home)),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # At Ray's default of 15, a trial all but stops while any other program is busy.
        "RAY_worker_niceness": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
    }


def check_address(address: str) -> None:
    """Ray itself would try a dead address for many minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        socket.create_connection((parts.hostname, parts.port or 0), timeout=10).close()
    except (OSError, ValueError) as error:
        raise ScrError(
            f"Cannot join Ray at {address}: {first_line(error)}. "
            "Give the HOST:PORT that `ray start --head` printed."
        ) from error


@contextmanager
def connected(address: str | None) -> Iterator[Path]:
    """Yield a scratch folder. Ray reads its variables on import, so import it only in here."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        homes = dict.fromkeys(["HOME", "USERPROFILE"], str(Path.home()))
        stack.enter_context(
            patch.dict(os.environ, _ALWAYS if address else private_environment(scratch))
        )
        import ray

        stack.callback(ray.shutdown)
        quiet: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
        if address:
            try:
                ray.init(address, **quiet)
            except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
                raise ScrError(
                    f"Cannot join Ray at {address}: {first_line(error)}. Check `ray status`."
                ) from error
        else:
            ray.init(
                "local",
                include_dashboard=False,
                object_store_memory=2**29,
                # Trials get the user's own home, with its models and logins.
                runtime_env={"env_vars": homes},
                _temp_dir=str(scratch),
                **quiet,
            )
        os.environ.update(homes)
        yield scratch


def resources(trials: int, cpus: int | None, gpus: float | None) -> dict[str, float]:
    """By default, as many trials at once as a node has GPUs, or else cores and memory for."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    node = max(nodes, key=lambda found: (found.get("GPU", 0), found.get("CPU", 0)))
    has_cpus, has_gpus = int(node.get("CPU", 0)), node.get("GPU", 0)
    gpus = min(1, has_gpus) if gpus is None else gpus
    if not 0 <= gpus <= min(1, has_gpus) or not 0 < (1 if cpus is None else cpus) <= has_cpus:
        raise ScrError(
            f"No node can run such a trial: the largest has {has_cpus} CPUs and {has_gpus:g} GPUs, "
            "and a trial uses one GPU at most. Change --cpus or --gpus."
        )
    room = has_gpus / gpus if gpus else node["memory"] / _BYTES_A_TRIAL
    at_once = max(1, min(math.floor(room), math.ceil(trials / len(nodes))))
    return {"cpu": cpus or max(1, has_cpus // at_once), "gpu": gpus}
