"""`dataset=images`: photographs, one folder a class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.data.embeddings import MODEL, WIDTH, embed
from qexp.data.finding import FoundFile, find_files, strays
from qexp.data.folders.classes import LabelledFiles
from qexp.data.folders.machines import folder_groups, found_machines, machine_names
from qexp.data.reader import Reader
from qexp.data.tabular.names import some
from qexp.data.tabular.options import FileOptions
from qexp.errors import require, unknown

MAX_IMAGES = 100_000  # of one fit: 1.6 GB of embeddings
_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif"}
_SUFFIXES |= {".pgm", ".ppm"}
_CHUNK = 256


@dataclass(frozen=True, kw_only=True)
class ImageReader(Reader):
    """Turns each picture into its embedding.

    Attributes:
        model: The network that embedded the training pictures.
    """

    model: str = MODEL

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """One row for the picture, or for each picture at the path, a chunk at a time."""
        require(self.model == MODEL, f"This detector needs the image model {self.model}. Fit it again.")
        require(options in (None, FileOptions()), "Pictures are read without options. Leave the options out.")
        files, _ = _pictures(path)
        for start in range(0, len(files), _CHUNK):
            yield self.rows(files[start : start + _CHUNK])[0]

    def rows(self, files: Sequence[FoundFile]) -> tuple[Dataset, list[str]]:
        """A row for each picture, and the hash of each."""
        table, keys = embed([file.path for file in files])
        X = pd.DataFrame(table, columns=[f"embedding_{index}" for index in range(WIDTH)], copy=False)
        ids = pd.DataFrame({"file": [file.name for file in files]})
        return Dataset(X=X, ids=ids, ordered=False, reader=self), keys


@dataclass(frozen=True, kw_only=True)
class Images(LabelledFiles):
    """Pictures, each turned into 2,048 numbers by a pretrained network.

    Attributes:
        group: `folder` keeps the pictures of each folder inside a class on one side of every split, and
            `none` does not. By default that is done if every picture lies in such a folder.
    """

    group: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.group not in (None, "folder", "none"):
            raise unknown("dataset.group for images", self.group, ["folder", "none"])

    def load(self) -> Dataset:
        """Embed the pictures."""
        files, tests, notes = self._files(_pictures)
        labels, place = self._file_labels(files)
        if labels is not None:
            files = [files[index] for index in labels.kept]
            notes += labels.notes
        require(
            len(files) <= MAX_IMAGES,
            f"'{self.path}' holds {len(files):,} images; one fit takes {MAX_IMAGES:,}. Fit on fewer.",
        )
        tested = [file in tests for file in files]
        require(any(tested) or not tests, "No picture of dataset.test_path is of the chosen classes.")
        y = None if labels is None else labels.y
        apart = {"folder": folder_groups(files, place)} if self.group == "folder" else {}
        if self.group is None:
            apart = found_machines(machine_names(files, place), y, tested, notes)
        rows, keys = ImageReader().rows(files)
        return replace(
            rows,
            y=y,
            classes=Dataset.classes if labels is None else labels.classes,
            keys=apart,
            ungrouped=self.group == "none",
            test_rows=np.flatnonzero(tested) if tests else None,
            notes=(*notes, *_duplicates(files, keys, y)),
        )


def _pictures(path: str | Path) -> tuple[list[FoundFile], list[str]]:
    everything = find_files(path)
    if Path(path).expanduser().is_file():
        return everything, []
    # A phone's photographs must not be passed over as if they were stray notes.
    unread = [entry.name for entry in everything if entry.path.suffix.lower() in (".heic", ".heif")]
    require(not unread, f"HEIC pictures cannot be read: {some(unread, 3)}. Convert them to JPEG.")
    files = [entry for entry in everything if entry.path.suffix.lower() in _SUFFIXES]
    require(files, f"'{path}' holds no images. Name a folder of JPEG, PNG, TIFF, BMP, GIF or WebP files.")
    return files, strays(everything, files, "images")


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
