"""Windows of the raw recordings of the Case Western Reserve University Bearing Data Center."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from qexp.data.builtin.downloads import Download
from qexp.data.dataset import Dataset
from qexp.data.formats.registry import named
from qexp.data.recordings.files import read_recording
from qexp.data.recordings.reader import RecordingReader
from qexp.data.recordings.windows import Stretch, Windowing
from qexp.data.tabular.options import FileOptions
from qexp.errors import require, unknown

RATE = 12_000
HEALTHY = 97
CHANNEL = "DE_time"  # the accelerometer at the drive end
_SHA256 = {
    97: "16bf48babcf1c7ac224bc1a81cd9eafdb27e42d5cf559761907e067e8eeadf3c",
    105: "f80b0ea04fd06b372a0eaec7c056543ea37e4bb4727a5b173d2a5bacd2aa9cab",
    106: "e5cec7cdd138e6cd1deb9ed8634e5aaa9bc1bd7094ddc075bff606580eb6e883",
    107: "111ba8996a115684661a13c913bd74d8029a59294492f88aec7b03e175fdd388",
    108: "d415f0e65128bfa0b118c2051c988fb0dc6ce3e4c8aa45fdc5ad1d0967462e7d",
    118: "b00628f8dd8d1d930af77fa465d1e5cdb385fe259489053f91f3680bda7f640e",
    119: "bc72d9df7668219e004a0f711232b23ec0aed393eb9bd8f9f5483426f6b51330",
    120: "e0b7a584c49af52335ff0904a97d4afcf02d045625c582de63a7c85ce10b489c",
    121: "52f686e984ba8e9b04a047a57416271cdb322cee57ee105dce58926a24b966cb",
    130: "35a095307d0971477049b343a1b5981dde465a58fb7f233ad89b035068c1717d",
    131: "7883f7b83beadc54b2f301767f9145ce07055707182fb0278fdf0a6bb53ce3cb",
    132: "17a69ed5d2270b42532e678e35bbe2fa04a2cc413cf2bf9e88c7692de8662d18",
    133: "53f076cb0d905cf46bffaee7736abce8224ffed777deed03c0c863d762a90c71",
    170: "bcb73a5208b67265468232a2e342f53719850901671d0ee28494f3af97621f46",
    186: "1b3b6f3ad38e891feaa8026fe957b34f62f9082785089cc74f6878acdfe88ec5",
    198: "dbd58e4585ca8f8332c708b15936987ec0990ca701359fd2483dae2719df5b49",
    210: "596692397e77e129a00f7b7a61c4c3ffd6c7a59979b89039e7f70a7431cce1c7",
    223: "7287410fd2217e3b332c5ab4732a68963be046d7d17bd40efa41cabe6a0514e5",
    235: "667e4bf1f213f92d10dca71d494ad002d8fd22bfd8004b31a4c71ccf0d764b66",
}
FILES = {
    number: Download(
        name=f"cwru/raw/{number}.mat",
        url=f"https://engineering.case.edu/sites/default/files/{number}.mat",
        sha256=sha256,
    )
    for number, sha256 in _SHA256.items()
}


@dataclass(frozen=True, kw_only=True)
class CwruRaw(Windowing):
    """The healthy recording against faulty ones, at 12 kHz.

    Attributes:
        faults: File numbers of the faulty recordings.
    """

    faults: tuple[int, ...] = (105, 106, 107, 108, 118, 119, 120, 121, 130, 131, 132, 133)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.faults, "dataset.faults is empty. List file numbers, such as [105,118].")
        choices = [number for number in FILES if number != HEALTHY]
        for number in self.faults:
            if number not in choices:
                raise unknown("file in dataset.faults", number, choices)

    def files(self) -> list[Download]:
        """The recordings that `load` reads."""
        return [FILES[number] for number in dict.fromkeys([HEALTHY, *self.faults])]

    def load(self) -> Dataset:
        """Read the recordings, downloading any that are missing."""
        stretches = [_stretch(number) for number in dict.fromkeys([HEALTHY, *self.faults])]
        require(
            self.window <= (shortest := min(len(stretch.samples) for stretch in stretches)),
            f"dataset.window is {self.window:,}; the shortest recording has {shortest:,} samples.",
        )
        data = RecordingReader(channels=[CHANNEL], window=self.window, step=self.stride, rate=RATE).rows(
            stretches
        )
        return replace(data, y=(np.asarray(data.recording) > 0).astype(np.int64))


def _stretch(number: int) -> Stretch:
    path = FILES[number].fetch()
    samples = read_recording(path, named("mat"), FileOptions(), [CHANNEL]).numbers(CHANNEL)
    if number == HEALTHY:
        from scipy.signal import decimate

        samples = decimate(samples, 4, ftype="fir")  # from 48 kHz, or a model would learn the rate
    return Stretch(samples[:, None], path.name, pd.RangeIndex(len(samples)))
