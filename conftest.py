"""What both the tests and the examples in the docstrings run under."""

import os
from importlib.util import find_spec
from pathlib import Path

import pytest

# Collecting a module's examples imports it, and these import their optional library at the top.
collect_ignore = [f"qexp/layers/for_{name}.py" for name in ("jax", "torch") if find_spec(name) is None]

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["QEXP_OFFLINE"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
if os.environ.get("QEXP_DATA"):
    os.environ["QEXP_DATA"] = str(Path(os.environ["QEXP_DATA"]).resolve())


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ["QEXP_CACHE"] = str(tmp_path_factory.mktemp("cache"))
