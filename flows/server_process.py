"""A Prefect server on an inherited socket. It stops when its standard input closes.

That happens however the parent ends, so that even SIGKILL leaves no server behind.
"""

import gc
import os
import socket
import sys
import threading

import uvicorn


def main(descriptor: int, is_temporary: bool) -> None:
    gc.disable()  # while importing, which makes many objects and no garbage
    listener = socket.socket(fileno=descriptor)
    os.environ["PREFECT_UI_API_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    from prefect.server.api.server import create_app  # reads the environment on import

    app = create_app(ephemeral=is_temporary, final=True)
    gc.enable()
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2))

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "temporary")
