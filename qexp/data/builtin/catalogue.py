"""The named data sets: which are on this machine, and fetching the others."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path
from typing import NamedTuple

from qexp.data.builtin import cwru, cwru_raw, kepler, sensors, spid
from qexp.data.builtin.downloads import Download, places
from qexp.data.builtin.kaggle import KaggleFile
from qexp.data.embeddings import fetch_model
from qexp.errors import unknown

_RAW = [cwru_raw.FILES[number] for number in (cwru_raw.HEALTHY, *cwru_raw.CwruRaw.faults)]
_SETS: dict[str, tuple[str, Sequence[Download | KaggleFile]]] = {
    "bearing_sim": ("Simulated bearings, nine statistics", []),
    "transits_sim": ("Simulated light curves", []),
    "cwru": ("CWRU bearings: healthy against a ball defect", [cwru.TABLE]),
    "cwru_severity": ("CWRU bearings: a small ball defect against a larger one", [cwru.TABLE]),
    "cwru_multiclass": ("CWRU bearings: ten classes", [cwru.TABLE]),
    "cwru_raw": ("CWRU bearings: windows of 13 recordings", _RAW),
    "efdd": ("Engine sensor table", [sensors.EFDD]),
    "ifdd": ("Industrial sensor table", [sensors.IFDD]),
    "spid": ("Solar panel photographs", [spid.SPID]),
    "kepler": ("Kepler light curves, with the published split", [kepler.TRAIN, kepler.TEST]),
    "kepler_570": ("Kepler light curves, the test file alone", [kepler.TEST]),
}
NAMES = tuple(_SETS)


class Status(NamedTuple):
    """A named data set on this machine.

    Attributes:
        name: What follows `dataset=`.
        description: A few words.
        present: Whether its files are all there. Checksums are tested on loading and by `fetch`.
        where: The file or folder that holds it, or would; None for a simulation.
    """

    name: str
    description: str
    present: bool
    where: Path | None


def status(name: str) -> Status:
    """One data set's status, without reading or downloading anything."""
    if name not in _SETS:
        raise unknown("data set", name, _SETS)
    description, files = _SETS[name]
    found = [file.find() for file in files]
    paths = [path for path in found if path] if all(found) else [places(file.name)[0] for file in files]
    where = Path(commonpath([path.absolute() for path in paths])) if paths else None
    return Status(name, description, all(found), where.parent if where and name == "spid" else where)


def statuses() -> list[Status]:
    """Every named data set's status."""
    return [status(name) for name in NAMES]


def fetch(name: str) -> Status:
    """Download what a data set lacks, the image model of `spid` included, and check what it has."""
    for file in _SETS[status(name).name][1]:
        file.fetch()
    if name == "spid":
        fetch_model()
    return status(name)
