"""MLflow's pages, on loopback, with none of the server's extras."""

import os
import sys
from typing import NoReturn

from qexp.tracking.remote import client_uri


def serve(port: int) -> NoReturn:
    """Become the server, so that signals reach it directly."""
    quiet = {
        "MLFLOW_BACKEND_STORE_URI": client_uri(),  # on the command line, others could read a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "PYTHONWARNINGS": "ignore",
    }
    command = ["-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    os.execve(
        sys.executable, [sys.executable, *command, "--uvicorn-opts=--log-level=warning"], os.environ | quiet
    )
