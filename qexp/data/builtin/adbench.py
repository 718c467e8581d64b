"""Sixteen tables of ADBench, the anomaly detection benchmark of Han, Hu, Huang, Jiang and Zhao (2022)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from qexp.data.builtin.downloads import Download
from qexp.data.dataset import Dataset
from qexp.data.reading.files import PlanReader
from qexp.errors import unknown

_FOLDER = (
    "https://raw.githubusercontent.com/Minqi824/ADBench/"
    "3dac8221081e190f157d78e93bfa8867f90d0965/adbench/datasets/Classical"
)
_CHECKSUMS = {
    "2_annthyroid": "e738f7c58a8740d2c4aac4c71ff49ce5e1d1aa16f44178135fc9c09df05fad1b",
    "6_cardio": "bc5009bde6930b4d298b594f31b34485a9a17210cff0e8fb00a8c3068b885a2d",
    "7_Cardiotocography": "5ae84910430f05923e11b6f537243263977c9136949dabd891e3570aeec51e29",
    "18_Ionosphere": "bca46cb0cfd1bf9ddef6cde5ad2215d54fb0189508d0d4c4eb98e788cad69001",
    "20_letter": "f986d3da80cf1fa2aea83a5ebe73b7d4800e0d4c01fdd1ae074b58d20f10d039",
    "23_mammography": "a0308ac9712d78321073b1c2dc98dc37665c0f35c1cc33019416fe8f8d7de7ea",
    "25_musk": "2ed3f4392197b76a1e59116ff880c7720a4b026cf4842073a53b56fdea265017",
    "26_optdigits": "60de17a375a278ba220a7849727d998aa02b5e2f9fd17732a004bba28de4656e",
    "27_PageBlocks": "10a9b4d5bb5d3b9083caab4c4062f665610eada703c3d927bf7c34b1f2d0d223",
    "29_Pima": "215454bb263a2f040945c9ea7bd7f06f1e89a61a3143bdb6f196e3887e801a7d",
    "32_shuttle": "26900b0f6be45d9ddb7a402c9b2f956ceda42d23a8ca4cf4406b8bc1352823d1",
    "35_SpamBase": "d0c46c7928e43f6496bcd06e09de0b70f6bc8143792dfa0a43f450263d254e9b",
    "38_thyroid": "8de161b3f235b7647bb0b39a836d983ff61d67bf234edac461da2d71e889cb87",
    "40_vowels": "4bfc4244d1c882773bbbc50d4a5db5e52276e53506e46b2d45e02d074cfcb1b6",
    "41_Waveform": "6c9d867337ad1a2f8372c1d27f4c032f0401237e2041b7c45f00de8d319ff30f",
    "44_Wilt": "c70b72aa611ec87b20efb400943ef3ce4f8bf7aa58fcef825fbd28cc5cee3cc9",
}
TABLES = {
    stem.partition("_")[2]: Download(name=f"adbench/{stem}.npz", url=f"{_FOLDER}/{stem}.npz", sha256=checksum)
    for stem, checksum in _CHECKSUMS.items()
}
DESIGN_TABLES = (
    "annthyroid",
    "thyroid",
    "Ionosphere",
    "mammography",
    "optdigits",
    "Pima",
    "SpamBase",
    "Waveform",
)
"""The tables on which the kernel models' design was chosen. The other eight were scored only afterwards."""


@dataclass(frozen=True, kw_only=True)
class Adbench:
    """One table, whose columns are named `x0`, `x1` and so on.

    Attributes:
        name: ADBench's name for it, in upper or lower case.
    """

    name: str = "cardio"

    def __post_init__(self) -> None:
        self.files()

    def files(self) -> list[Download]:
        """The file that this table is read from."""
        found = [file for name, file in TABLES.items() if name.lower() == str(self.name).lower()]
        if not found:
            raise unknown("ADBench table", self.name, TABLES)
        return found

    def load(self) -> Dataset:
        with np.load(self.files()[0].fetch(), allow_pickle=False) as arrays:
            X = pd.DataFrame(arrays["X"].astype(np.float64)).add_prefix("x")
            y = arrays["y"].astype(np.int64)
        return Dataset(
            X=X,
            y=y,
            classes=("normal", "anomaly"),
            ids=pd.DataFrame({"row": np.arange(len(X))}),
            ordered=False,  # Some tables are sorted, which says nothing of time.
            reader=PlanReader.of(X),
        )
