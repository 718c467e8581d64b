"""TSB-AD, the benchmark of anomalies over time by Liu and Paparrizos (2024)."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from qexp.arrays import Floats
from qexp.data.builtin.downloads import places
from qexp.data.builtin.published_logs import PublishedLogs
from qexp.data.dataset import Dataset
from qexp.data.tabular.names import some
from qexp.errors import UserError, require

ARCHIVE = "https://github.com/TheDatumOrg/TSB-AD"
_TRAINING_ROWS = re.compile(r"_tr_(\d+)_")


@dataclass(frozen=True, kw_only=True)
class TsbAdFile:
    """The file whose name begins like this one. The archive has no checksum, so users fetch it."""

    name: str

    def find(self) -> Path | None:
        """The file, whether or not it is still in the archive's own folder."""
        for place in places(self.name):
            files = {path.name: path for path in place.parent.rglob("*_tr_*.csv")}
            found = sorted(name for name in files if name.startswith(place.name))
            require(len(found) < 2, f"dataset.name={place.name} fits {some(found)}. Give more of the name.")
            if found:
                return files[found[0]]
        return None

    def fetch(self) -> Path:
        """The file, or an error that says where to get it."""
        if path := self.find():
            return path
        place = places(self.name)[0]
        raise UserError(
            f"No file in {place.parent} begins with {place.name}. Get TSB-AD-U.zip and TSB-AD-M.zip by the "
            f"links at {ARCHIVE}, and unpack them there."
        )


@dataclass(frozen=True, kw_only=True)
class TsbAd(PublishedLogs):
    """One series. Its file's name says how many rows at its start are to be trained on.

    Attributes:
        name: The beginning of the file's name.
    """

    name: str = "001_NAB"

    def files(self) -> list[TsbAdFile]:
        """Its one file."""
        return [TsbAdFile(name=f"tsb_ad/{self.name}")]

    def load(self) -> Dataset:
        """Read the file. As in the benchmark, the training rows' labels are not used."""
        (file,) = self.files()
        path = file.fetch()
        with path.open(encoding="utf-8") as lines:
            sensors = lines.readline().strip().split(",")[:-1]
        data = self.read(file, label="Label", negative="0", keep=sensors, time="row")
        stated = _TRAINING_ROWS.search(path.name)
        assert data.y is not None
        if not stated or not 0 < int(stated[1]) < len(data):
            raise UserError(
                f"{path.name} should name its training rows, as in _tr_500_. Keep the archive's names."
            )
        tested = np.arange(len(data)) >= int(stated[1])
        return replace(
            data,
            y=data.y * tested,
            classes=("normal", "anomaly"),
            test_rows=np.flatnonzero(tested),
            near_miss=period(data.X.iloc[:, 0].to_numpy(float)),
        )


def period(values: Floats) -> int:
    """The benchmark's window for VUS-PR: the lag of the highest peak of autocorrelation, or else 125.

    Example:
        >>> period(np.sin(np.arange(2000) * np.pi / 20))
        40
    """
    from scipy.signal import argrelmax, correlate

    centred = values[:20_000] - values[:20_000].mean()
    correlations = correlate(centred, centred, method="fft")[len(centred) + 2 :][:398]
    peaks = argrelmax(correlations)[0]
    best = int(peaks[correlations[peaks].argmax()]) if len(peaks) else 0
    return best + 3 if 3 <= best <= 300 else 125
