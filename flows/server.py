"""Reaching the user's Prefect server, or running one for as long as a command lasts."""

import atexit
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import httpx
from filelock import FileLock
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

from nightreel.warehouse.errors import NightreelError

START_SECONDS = 180
STOP_SECONDS = 10


@contextmanager
def prefect_api(port: int | None = None) -> Iterator[str]:
    """The URL of a working API. With a `port`, a server of our own has a scheduler and a UI."""
    if url := get_current_settings().api.url:
        _require_answer(url)
        yield url
        return
    # Two servers that start at once would both try to create Prefect's database.
    with FileLock(get_current_settings().home / "nightreel-server.lock"):
        url = _start_server(port)
        import_module("nightreel.flows.night")  # slow too, so done while the server starts
        _await_start(url)
    with temporary_settings({PREFECT_API_URL: url}):
        yield url


def _require_answer(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck() is not None:
            raise NightreelError(
                f"No Prefect server answers at {url}. Start it, or unset PREFECT_API_URL "
                "to have Nightreel start its own."
            )


def _start_server(port: int | None) -> str:
    # Binding here leaves no race for the port, and early requests wait instead of failing.
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        raise NightreelError(
            f"Port {port} cannot be used ({error.strerror}). Choose another --port, or set "
            "PREFECT_API_URL to use the server that is there."
        ) from None
    with listener:
        mode = "temporary" if port is None else "full"
        command = ["-P", "-m", "nightreel.flows.server_process", str(listener.fileno()), mode]
        server = subprocess.Popen(
            [sys.executable, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL if port is None else None,
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C must not stop it before the run has reported in
        )
        # At exit and no sooner, since Prefect sends its last logs and events then.
        atexit.register(_stop, server)
        return f"http://127.0.0.1:{listener.getsockname()[1]}/api"


def _await_start(url: str) -> None:
    try:
        httpx.get(f"{url}/health", timeout=START_SECONDS, trust_env=False).raise_for_status()
    except httpx.HTTPError:
        raise NightreelError(
            "Prefect's server did not start. `prefect server start` will show the cause."
        ) from None


def _stop(server: subprocess.Popen[bytes]) -> None:
    try:
        server.communicate(timeout=STOP_SECONDS)
    except subprocess.TimeoutExpired:
        server.kill()
