"""The Tennessee Eastman process, as simulated by Russell, Chiang and Braatz."""

from dataclasses import dataclass, replace

import numpy as np

from qexp.data.builtin.downloads import Download
from qexp.data.builtin.published_logs import PublishedLogs
from qexp.data.dataset import Dataset
from qexp.data.reading.joining import concatenated
from qexp.errors import require

ONSET, SECONDS = 160, 180
_FOLDER = (
    "https://raw.githubusercontent.com/camaramm/tennessee-eastman-profBraatz/"
    "0643318858ce7c87292bd59820b459e12a13d009"
)
_CHECKSUMS = {
    "d00": "4c3c0b11eefacf93e5d2529e2866d7a625e37aa9153d0f95fae17a6c9e560deb",
    "d00_te": "57d56da4199e3d73582855d810be1d13d931386fd728bf1694798c7b0a03678c",
    "d01_te": "e7e6992fb39664e739fccbc001a1c5d5f7cb21829544f734ca3f282c26f680e5",
    "d02_te": "a34bd9c3693fa96bd3ee533fb7fbe29a9d226a4e3250b585ef1308e1136dbfb0",
    "d03_te": "b7bf6f2ed7cff0a5577898b009edd252b9bdf6ee9ff7dbeacf9af9aa4c6abace",
    "d04_te": "1ccb488dd5feac11aad54623451168abef066229e685872597897800363916f9",
    "d05_te": "1def7258a2865aeead699d52c8cf926fbf34c1467aaf298121987ab858fd0888",
    "d06_te": "8a3adc7121eaa9b9300c27f9c57a8ab356315401cb964310a4a8244dd34bf79d",
    "d07_te": "e01b7c81daf9fccc4495cbde5658296918276b3c078044893f6e945dd91d3446",
    "d08_te": "c0637f02f23b79890b43cfee9604818ad6d7f81532223d76acf1da0d6e2a2cc1",
    "d09_te": "513df6c3a4fd48e0eaddb0002cd8cdab3a78a5c83c47883bb52d2dc6c2472428",
    "d10_te": "3a278be79d8d111fc60be3cfb4f961c28e2dc632f17eb519886aa0f95864ffc6",
}


@dataclass(frozen=True, kw_only=True)
class TennesseeEastman(PublishedLogs):
    """500 healthy samples to train on, and runs of 960 to test on. A fault begins at sample `ONSET`.

    Attributes:
        faults: The test runs, by the number of their fault; 0 is the healthy run.
    """

    faults: tuple[int, ...] = tuple(range(11))

    def __post_init__(self) -> None:
        require(
            self.faults and set(self.faults) <= set(range(11)),
            f"dataset.faults={list(self.faults)}: give numbers from 1 to 10, or 0 for the healthy run.",
        )

    def files(self) -> list[Download]:
        """The training file, then the test runs."""
        names = ["d00", *(f"d{fault:02}_te" for fault in self.faults)]
        return [Download(name=f"tep/{n}.dat", url=f"{_FOLDER}/{n}.dat", sha256=_CHECKSUMS[n]) for n in names]

    def load(self) -> Dataset:
        """Read the runs."""
        first, *others = self.files()
        training = self.read(first, transpose=True, time="row", interval=SECONDS)
        assert training.reader is not None
        parts, labels = [training], [np.zeros(len(training), np.int64)]
        for file, fault in zip(others, self.faults, strict=True):
            parts.append(concatenated(list(training.reader.stream(file.fetch()))))
            labels.append(((np.arange(len(parts[-1])) >= ONSET) & (fault > 0)).astype(np.int64))
        for index, (part, file) in enumerate(zip(parts, self.files(), strict=True)):
            ids = part.X.iloc[:, :0].assign(run=file.name.removeprefix("tep/"), sample=np.arange(len(part)))
            parts[index] = replace(part, ids=ids)
        y = np.concatenate(labels)
        return replace(
            concatenated(parts),
            y=y,
            time=np.arange(len(y), dtype=float),
            test_rows=np.arange(len(training), len(y)),
            notes=(),
        )
