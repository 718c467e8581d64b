"""The named data sets: which are on this machine, and fetching the others.

A named data set is a file in `conf/dataset` that needs no `path`. Its first comment describes it. If its
source has a method `files`, that lists what it downloads, and `fetch_extras` fetches anything else.
"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import yaml

from qexp.data.builtin.downloads import places
from qexp.errors import unknown

_PACKAGE = Path(__file__).parents[2]
_FOLDER = (_PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent) / "conf" / "dataset"


class Status(NamedTuple):
    """A named data set on this machine.

    Attributes:
        name: What follows `dataset=`.
        description: A sentence.
        present: Whether its files are all there. Checksums are tested on loading and by `fetch`.
        where: The folder that holds it, or would; None for a simulation.
    """

    name: str
    description: str
    present: bool
    where: Path | None


def names() -> list[str]:
    """What may follow `dataset=` without a path.

    Example:
        >>> "cwru" in names(), "table" in names()
        (True, False)
    """
    every = sorted(path.stem for path in _FOLDER.glob("*.yaml"))
    return [name for name in every if "???" not in _settings(name).values()]


def source(name: str) -> Any:
    """The source of a named data set, with its default settings. Its `load` gives the `Dataset`."""
    if name not in names():
        raise unknown("data set", name, names())
    settings = _settings(name)
    return resolve_name(settings.pop("_target_"))(**settings)


def status(name: str) -> Status:
    """One data set's status, without reading or downloading anything."""
    files = _files(source(name))
    found = [file.find() for file in files]
    where = None
    if files:
        first = found[0] if all(found) else places(files[0].name)[0]
        where = first.absolute().parents[len(Path(files[0].name).parts) - 2]
    lines = _text(name).splitlines()
    comments = (line.lstrip("# ") for line in lines if line.startswith("#") and "@package" not in line)
    return Status(name, next(comments, ""), all(found), where)


def fetch(name: str) -> Status:
    """Download what a data set lacks, and check what it has."""
    named = source(name)
    for file in _files(named):
        file.fetch()
    if hasattr(named, "fetch_extras"):
        named.fetch_extras()
    return status(name)


def _files(named: Any) -> list[Any]:
    return list(named.files()) if hasattr(named, "files") else []


def _text(name: str) -> str:
    return (_FOLDER / f"{name}.yaml").read_text(encoding="utf-8")


def _settings(name: str) -> dict[str, Any]:
    """The source's own settings, without those of other groups that the file may also hold."""
    config = yaml.safe_load(_text(name))
    return config.get("dataset", config)
