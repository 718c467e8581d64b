"""Hashes of the code and the libraries behind a run's numbers, which are part of its key."""

import ast
import hashlib
import json
import platform
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from qexp.cache import Cache, content_key, file_key

_PACKAGE = Path(__file__).parents[1]
# What shows or stores numbers, and computes none. All other code counts, so that a new package is covered.
_PRESENTATION = {"cli", "reports", "tracking", "escapes.py", "progress.py", "spreadsheet.py", "wording.py"}
_BUILDERS = "building.py", "objects.py", "search.py"
_LIBRARIES = (
    "aeon imbalanced-learn lightgbm nlopt numba numpy pandas qiskit qiskit-aer qiskit-ibm-runtime "
    "qiskit-machine-learning scikit-learn scipy tsfresh"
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
    files = [
        file for file in _PACKAGE.rglob("*.py") if file.relative_to(_PACKAGE).parts[0] not in _PRESENTATION
    ]
    files += [_PACKAGE / "cli" / "parts" / name for name in _BUILDERS]
    return digest(files_hash(files), library_versions())


def files_hash(files: Iterable[Path]) -> str:
    """Changes with these files wherever they are, but not with Python's comments, docstrings or layout."""
    return digest(sorted(_code_key(file) if file.suffix == ".py" else file_key(file) for file in files))


def _code_key(file: Path) -> str:
    """Parsing all of qexp takes longer than a small fit, so each file's answer is kept in the cache."""
    source, known = file.read_bytes(), Cache.named(f"code-python{platform.python_version()}")
    if (key := known.get(content_key(source))) is None:
        key = content_key(_bare_code(source)).encode()
        known.put(content_key(source), key)
    return key.decode()


def _bare_code(source: bytes) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):  # about a file that may never be imported
            tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return source
    for node in ast.walk(tree):
        if isinstance(getattr(node, "body", None), list):
            node.body = [line for line in node.body if not _does_nothing(line)]  # type: ignore[attr-defined]
    return ast.dump(tree).encode()


def _does_nothing(line: ast.stmt) -> bool:
    return isinstance(line, ast.Pass) or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
