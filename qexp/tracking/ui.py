"""MLflow's pages, on loopback, with none of the server's extras."""

import os
import subprocess
import sys
from typing import NoReturn

from qexp.tracking.client import client_uri
from qexp.tracking.files import DIRECT, SERVED
from qexp.tracking.location import Location


def serve(location: Location, port: int) -> NoReturn:
    """Become the server, so that signals reach it directly."""
    environment = {"MLFLOW_LOGGING_LEVEL": "CRITICAL"} | os.environ
    environment |= {
        "MLFLOW_BACKEND_STORE_URI": client_uri(location),  # on the command line, others could read a password
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "PYTHONWARNINGS": "ignore",
    }
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", "1", "--uvicorn-opts=--log-level=warning"]
    # An experiment that is made in the pages then keeps its files where any client can reach them.
    command += ["--default-artifact-root", (location.folder / DIRECT).as_uri()]
    command += ["--artifacts-destination", (location.folder / SERVED).as_uri()]
    if sys.platform == "win32":  # where `exec` would return to the prompt and leave the server behind
        sys.exit(subprocess.call(command, env=environment))
    os.execve(sys.executable, command, environment)
