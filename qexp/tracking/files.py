"""A run's files: in place where they are on this machine, and through MLflow elsewhere."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote


def upload(folder: Path, artifact_uri: str) -> None:
    """Store all that is in the folder, whose files must not be changed afterwards."""
    if target := _on_disk(artifact_uri):
        shutil.copytree(folder, target, copy_function=_link, dirs_exist_ok=True)
    else:
        _repository(artifact_uri).log_artifacts(str(folder))


@contextmanager
def download(artifact_uri: str, name: str) -> Iterator[Path]:
    """A file or folder, for the length of the block."""
    if source := _on_disk(artifact_uri):
        (source / name).stat()
        yield source / name
    else:
        with TemporaryDirectory() as scratch:
            yield Path(_repository(artifact_uri).download_artifacts(name, scratch))


def _link(source: str, target: str) -> None:
    Path(target).unlink(missing_ok=True)  # from a delivery that was cut short
    try:
        os.link(source, target)
    except OSError:  # another file system, or one without links
        shutil.copyfile(source, target)


def _on_disk(uri: str) -> Path | None:
    if uri.startswith("file:///"):
        return Path(unquote(uri.removeprefix("file://"), errors="surrogateescape"))
    return Path(uri) if uri.startswith("/") else None


def _repository(uri: str) -> Any:
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    from qexp.tracking.remote import client_uri

    return get_artifact_repository(uri, client_uri())
