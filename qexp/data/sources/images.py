"""`dataset=images`: photographs, one folder a class."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.embeddings import MODEL, WIDTH, embed
from qexp.data.roles.folders import FoundFile, entries, folder_groups, folder_labels, strays
from qexp.data.sources.base import Names
from qexp.data.tabular.names import some
from qexp.errors import require, unknown

MAX_IMAGES = 100_000  # of one fit: 1.6 GB of embeddings
READER = {"kind": "images", "model": MODEL}
_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
_SUFFIXES |= {".pgm", ".ppm"}
_CHUNK = 256


@dataclass(frozen=True, kw_only=True)
class Images:
    """Pictures, each turned into 2,048 numbers by a pretrained network.

    Attributes:
        path: A folder with a subfolder for each class, or with healthy pictures only.
        positive: The folder or folders of faults.
        negative: The normal folder or folders.
        unlabelled: Take every picture as healthy, whatever its folder.
        group: `folder` keeps the pictures of each folder inside a class on one side of every split.
    """

    path: str
    positive: Names = None
    negative: Names = None
    unlabelled: bool = False
    group: str | None = None

    def __post_init__(self) -> None:
        if self.group not in (None, "folder"):
            raise unknown("dataset.group for images", self.group, ["folder"])

    def load(self) -> Dataset:
        files, notes = _pictures(self.path)
        labels = folder_labels(
            files, positive=self.positive, negative=self.negative, unlabelled=self.unlabelled
        )
        if labels is not None:
            files = [files[index] for index in labels.kept]
        require(
            len(files) <= MAX_IMAGES,
            f"'{self.path}' holds {len(files):,} images; one fit takes {MAX_IMAGES:,}. Fit on fewer.",
        )
        groups = pd.factorize(pd.Series(folder_groups(files)))[0].astype(np.int64) if self.group else None
        table, keys = embed([entry.path for entry in files])
        y = None if labels is None else labels.y
        return Dataset(
            X=_frame(table),
            y=y,
            classes=Dataset.classes if labels is None else labels.classes,
            ids=_ids(files),
            groups=groups,
            notes=(*notes, *(labels.notes if labels else ()), *_duplicates(files, keys, y)),
            reader=READER,
        )


def stream(reader: Mapping[str, Any], path: Path) -> Iterator[Dataset]:
    """One row for the picture, or for each picture under the folder, a chunk at a time."""
    require(reader["model"] == MODEL, f"This detector needs the image model {reader['model']}. Fit it again.")
    files, _ = _pictures(path)
    for start in range(0, len(files), _CHUNK):
        chunk = files[start : start + _CHUNK]
        yield Dataset(X=_frame(embed([entry.path for entry in chunk])[0]), ids=_ids(chunk), reader=reader)


def _pictures(path: str | Path) -> tuple[list[FoundFile], list[str]]:
    everything = entries(path)
    if Path(path).expanduser().is_file():
        return everything, []
    # A phone's photographs must not be passed over as if they were stray notes.
    unread = [entry.name for entry in everything if entry.path.suffix.lower() in (".heic", ".heif")]
    require(not unread, f"HEIC pictures cannot be read: {some(unread, 3)}. Convert them to JPEG.")
    files = [entry for entry in everything if entry.path.suffix.lower() in _SUFFIXES]
    require(files, f"'{path}' holds no images. Name a folder of JPEG, PNG, TIFF, BMP, GIF or WebP files.")
    return files, strays(everything, files, "images")


def _frame(table: Floats) -> pd.DataFrame:
    return pd.DataFrame(table, columns=[f"embedding_{index}" for index in range(WIDTH)], copy=False)


def _ids(files: Sequence[FoundFile]) -> pd.DataFrame:
    return pd.DataFrame({"file": [entry.name for entry in files]})


def _duplicates(files: Sequence[FoundFile], keys: Sequence[str], y: Ints | None) -> list[str]:
    """Copies have identical rows, which every split keeps together; here they are only reported."""
    notes = []
    if copies := len(keys) - len(set(keys)):
        notes.append(f"Images that copy another, and stay with it in every split: {copies:,}.")
    names: dict[str, dict[int, str]] = defaultdict(dict)
    for entry, key, label in zip(files, keys, () if y is None else y, strict=False):
        names[key].setdefault(label, entry.name)
    if torn := [" = ".join(by_class.values()) for by_class in names.values() if len(by_class) > 1]:
        more = f" (and {len(torn) - 3:,} more)" if len(torn) > 3 else ""
        notes.append(
            f"The same image is under two classes, so one label is wrong: {'; '.join(torn[:3])}{more}."
        )
    return notes
