"""A run's key: a hash of its settings, its data, and the code and libraries behind its numbers."""

import hashlib
import json
import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
_NUMERICAL = "data circuits preprocessing architectures engines learning evaluation".split()  # noqa: SIM905
_LIBRARIES = (
    "imbalanced-learn nlopt numba numpy pandas qiskit qiskit-aer qiskit-ibm-runtime qiskit-machine-learning "
    "scikit-learn scipy tsfresh"
)


def digest(*parts: Any) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


@cache
def library_versions() -> dict[str, str]:
    """Of Python and of the installed libraries that compute."""
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


@cache
def code_hash() -> str:
    """Changes with qexp's numerical code and with `library_versions`."""
    files = [file for layer in _NUMERICAL for file in (_PACKAGE / layer).rglob("*.py")]
    files += [_PACKAGE / "cli" / name for name in ("building.py", "objects.py")]
    return digest(files_hash(files), library_versions())


def files_hash(files: Iterable[Path]) -> str:
    """Changes with the content of these files, wherever they are."""
    return digest(sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files))


def run_key(settings: Any, data_hash: str, user_code: str) -> str:
    """Two jobs with one key give the same numbers."""
    return digest(settings, data_hash, user_code, code_hash())
