"""`qexp ui`."""

import socket
from argparse import ArgumentParser

from qexp.errors import UserError, require


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("study", nargs="?", help="a study or experiment; by default the last command's")
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")


def run(study: str | None, port: int) -> None:
    """Serve MLflow's pages on this machine."""
    from qexp.tracking.pages import VIEW, runs_page
    from qexp.tracking.store import Store
    from qexp.tracking.ui import serve

    store = Store()
    uri = store.location.shown
    require(not uri.startswith("databricks"), "The store is Databricks: open Experiments in its workspace.")
    remote = uri.startswith("http")
    if not remote:
        _check_port(port)
    experiment = store.experiment(study)
    try:
        arranged = store.arrange_view(experiment)
    except UserError:  # a user who may only read can still look
        arranged = VIEW in experiment.tags
    server = uri.replace(":***", "") if remote else f"http://127.0.0.1:{port}"
    page = runs_page(server, experiment.experiment_id, arranged=arranged)
    if remote:
        print(f"The store is a server. Open {page}")
        return
    print(f"Open this in a few seconds; Ctrl-C stops the server.\n{page}", flush=True)
    serve(store.location, port)


def _check_port(port: int) -> None:
    require(0 < port < 65536, f"--port {port}: give one from 1 to 65535.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}): give another with --port.") from None
