"""`qexp ui`."""

import socket
from argparse import ArgumentParser

from qexp.errors import UserError, require


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument(
        "study", nargs="?", help="a study or experiment; by default the one with the newest run"
    )
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")


def run(study: str | None, port: int) -> None:
    """Serve MLflow's pages on this machine."""
    from qexp.tracking.location import shown_uri
    from qexp.tracking.pages import runs_page
    from qexp.tracking.store import Store
    from qexp.tracking.ui import serve

    store, remote = Store(), shown_uri().startswith("http")
    server = shown_uri().replace(":***", "") if remote else f"http://127.0.0.1:{port}"
    page = runs_page(server, store.experiment(study).experiment_id)
    if remote:
        print(f"The store is a server. Open {page}")
        return
    require(0 < port < 65536, f"--port {port}: give one from 1 to 65535.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}): give another with --port.") from None
    print(f"Open this in a few seconds; Ctrl-C stops the server.\n{page}", flush=True)
    serve(port)
