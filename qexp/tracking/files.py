"""Where runs' files are on this machine, when the place that MLflow recorded is not the answer.

MLflow records absolute paths, which name the old place after a store's folder has been moved or copied.
"""

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import url2pathname

from qexp.tracking.location import Location

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

# The folders that MLflow itself uses: for files that clients write, and for those that a server is sent.
DIRECT, SERVED = "mlruns", "mlartifacts"


def new_artifact_location(number: int, location: Location) -> str:
    """Make the folder for a new experiment's files, beside the database, and return its URI."""
    folder = location.folder / DIRECT / str(number)
    folder.mkdir(parents=True, exist_ok=True)
    return folder.as_uri()


def local_folder(run: "Run", location: Location) -> Path | None:
    """The folder with a run's files. None if only MLflow can fetch them."""
    beside = folder_beside(run, location)
    if beside and beside.is_dir():  # it has the run's id in its path, so it can be no other run's
        return beside
    return served_folder(run, location) or _recorded(run.info.artifact_uri)


def recorded_elsewhere(experiment: "Experiment", location: Location) -> bool:
    """Whether an experiment of an SQLite store sends its files to another `mlruns` than the one beside it."""
    recorded = _recorded(experiment.artifact_location)
    if not location.file or not recorded or recorded.parent.name != DIRECT:
        return False
    return recorded.parent.resolve() != (location.folder / DIRECT).resolve()


def folder_beside(run: "Run", location: Location) -> Path | None:
    """The run's `mlruns/EXPERIMENT/RUN/artifacts` in the folder where the store is now. It may not exist."""
    recorded = _recorded(run.info.artifact_uri)
    if location.is_database and recorded and recorded.parts[-4:-3] == (DIRECT,):
        return location.folder.joinpath(*recorded.parts[-4:])
    return None


def served_folder(run: "Run", location: Location) -> Path | None:
    """Where `mlflow ui` would keep the run's files, if its experiment expects a server and there is none."""
    parts = urlsplit(run.info.artifact_uri)
    if location.is_database and parts.scheme == "mlflow-artifacts" and not parts.netloc:
        return location.folder / SERVED / parts.path.lstrip("/")
    return None


def _recorded(uri: str) -> Path | None:
    if uri.startswith("file:///"):
        return Path(url2pathname(uri.removeprefix("file://")))
    return Path(uri) if Path(uri).is_absolute() else None
