"""Hashes of the code and files outside qexp that a job's settings name."""

import ast
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from qexp.cli.parts.objects import locate
from qexp.job import Job
from qexp.tracking.identity import digest, files_hash

_CIRCUIT_FILES = ("qasm", "qpy")


class UserCode:
    """Hashes each file once, so it serves one command or one worker.

    Args:
        folders: Those of `--config-dir`.
    """

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._folders = folders
        self._known: dict[tuple[str, str], str] = {}

    def by_section(self, job: Job) -> dict[str, str]:
        """For each section that uses any, a short hash of the user's modules and files behind it.

        A report keeps apart the runs that differ in it, so it covers no more than the section itself uses:
        a target's module, the user's modules which that imports, and any file that a setting names.
        """
        hashes = {}
        for section, node in job:
            parts = [self._hash("used", target) for target in _outside_targets(node)]
            if section not in ("dataset", "choices"):  # data has its own hash, of what was read
                parts += [self._hash("file", text) for text in _texts(node) if "." in text]
            if any(parts):
                hashes[section] = digest([part for part in parts if part])[:8]
        return hashes

    def whole(self, job: Job) -> str:
        """A hash that also covers what the code might use unseen: its folders, and its library's version."""
        nearby = [self._hash("nearby", target) for _, node in job for target in _outside_targets(node)]
        return digest(self.by_section(job), nearby)

    def _hash(self, kind: str, name: str) -> str:
        if (kind, name) not in self._known:
            hasher = {"file": _file_hash, "used": _used_hash, "nearby": self._nearby_hash}[kind]
            self._known[kind, name] = hasher(name)
        return self._known[kind, name]

    def _nearby_hash(self, target: str) -> str:
        module = _module_name(target)
        version = getattr(sys.modules[module.partition(".")[0]], "__version__", None)
        if not (file := _module_file(module)):
            return digest(version)
        files = {file}
        if not _installed(file):
            files |= _below([*self._folders, file.parent], ("py", *_CIRCUIT_FILES))
        return digest(files_hash(files), version)


def _file_hash(text: str) -> str:
    with suppress(OSError, RuntimeError, ValueError):  # most text is no path
        if (file := Path(text).expanduser()).is_file():
            return files_hash([file])
    return ""


def _used_hash(target: str) -> str:
    file = _module_file(_module_name(target))
    if not file or _installed(file):
        return ""
    found, waiting = {file}, [_module_name(target)]
    while waiting:
        for name in _imports(waiting.pop()):
            imported = _module_file(name)
            if imported and imported not in found and not _installed(imported):
                found.add(imported)
                waiting.append(name)
    return files_hash(found | _below([file.parent], _CIRCUIT_FILES))


def _imports(module: str) -> Iterator[str]:
    """The names that the module's import statements may stand for."""
    file = _module_file(module)
    if not file or file.suffix != ".py":
        return
    package = module.split(".") if file.stem == "__init__" else module.split(".")[:-1]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else []
            base = ".".join([*parents, node.module] if node.module else parents)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)


def _module_name(target: str) -> str:
    return getattr(locate(target), "__module__", None) or "builtins"


def _module_file(name: str) -> Path | None:
    """Found on the path and not among the loaded modules, so that it is the same before and after a fit."""
    if name.partition(".")[0] == "qexp":
        return None
    for folder in sys.path:
        stem = Path(folder, *name.split("."))
        for file in stem / "__init__.py", stem.with_name(f"{stem.name}.py"):
            if name and file.is_file():
                return file.absolute()
    loaded = getattr(sys.modules.get(name), "__file__", None)
    return Path(loaded) if loaded and Path(loaded).is_file() else None


def _installed(file: Path) -> bool:
    in_python = file.is_relative_to(Path(ast.__file__).parent)
    return in_python or bool({"site-packages", "dist-packages"} & set(file.parts))


def _below(folders: Sequence[Path], kinds: Sequence[str]) -> set[Path]:
    patterns = [f"{depth}*.{kind}" for depth in ("", "*/", "*/*/") for kind in kinds]
    return {
        file for folder in folders for pattern in patterns for file in folder.glob(pattern) if file.is_file()
    }


def _outside_targets(node: Any) -> list[str]:
    return [text for text in _texts(node, targets=True) if not text.startswith("qexp.")]


def _texts(node: Any, *, targets: bool = False) -> Iterator[str]:
    """The node's `_target_` values, or else all its other text."""
    if isinstance(node, dict):
        for key, value in node.items():
            if key != "_target_":
                yield from _texts(value, targets=targets)
            elif targets:
                yield str(value)
    elif isinstance(node, list):
        for item in node:
            yield from _texts(item, targets=targets)
    elif isinstance(node, str) and not targets:
        yield node
