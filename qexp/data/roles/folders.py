"""The files under a folder, and the classes that its subfolders stand for."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from qexp.data.roles.labels import Labels, encode_labels
from qexp.data.sources.base import Names
from qexp.data.tabular.names import listed, some, tidy
from qexp.errors import UserError, require

MAX_FILES = 1_000_000
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|@eaDir$|Thumbs\.db$|desktop\.ini$", re.IGNORECASE)


@dataclass(frozen=True)
class FoundFile:
    """A file, and its path below the folder that the user named."""

    path: Path
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        """The relative path as printable text."""
        return os.fsencode("/".join(self.parts)).decode(errors="replace")

    @property
    def folders(self) -> list[str]:
        """The folders above the file, the class's first; `train` and `test` are not classes."""
        return [part for part in self.name.split("/")[:-1] if tidy(part).casefold() not in _SPLITS]


def entries(path: str | Path) -> list[FoundFile]:
    """The file itself, or the visible files under the folder, with `2.wav` before `10.wav`."""
    root = Path(path).expanduser()
    require(str(path) and root.exists(), f"There is no file or folder '{path}'. Check the path.")
    if not root.is_dir():
        return [FoundFile(root, (root.name,))]
    found = []
    for entry in _walk(root, (), frozenset()):
        found.append(entry)
        require(
            len(found) <= MAX_FILES, f"'{root}' holds over {MAX_FILES:,} files. Name a folder with fewer."
        )
    return found


def strays(everything: Sequence[FoundFile], taken: Sequence[FoundFile], what: str) -> list[str]:
    """A note on the files that were passed over."""
    others = set(everything).difference(taken)
    names = [entry.name for entry in everything if entry in others]
    return [f"Files left out as not {what}: {some(names, 5)}."] if names else []


def folder_labels(
    files: Sequence[FoundFile], *, positive: Names, negative: Names, unlabelled: bool
) -> Labels | None:
    """A class for each file by its top folder; None where the files do not lie in two or more."""
    classes = [next(iter(entry.folders), None) for entry in files]
    if unlabelled or len(set(classes) - {None}) < 2:
        require(
            not listed(positive) and not listed(negative),
            "dataset.positive and dataset.negative need classes: a folder with one subfolder for each.",
        )
        require(
            unlabelled or len(set(classes)) == 1,
            f"Some files lie in '{next(filter(None, classes), '')}' and some beside it. Give each class a "
            "folder, or set dataset.unlabelled=true if all are healthy.",
        )
        return None
    try:
        labels = encode_labels(classes, positive=positive, negative=negative, name="folder")
    except UserError as error:
        if listed(positive) or listed(negative):
            raise
        raise UserError(
            f"The folders {some(dict.fromkeys(filter(None, classes)), 4)} do not look like classes. "
            "Give each class one folder, or set dataset.unlabelled=true if all the files are healthy."
        ) from error
    hint = "Each top folder is taken as a class; if all files are healthy, set dataset.unlabelled=true."
    notes = tuple(note.replace("Rows left out", "Files left out") for note in labels.notes)
    return labels._replace(notes=notes if listed(positive) or listed(negative) else (hint, *notes))


def folder_groups(files: Sequence[FoundFile]) -> list[str]:
    """For `dataset.group=folder`: the folder inside the class's, which may recur in other classes."""
    for entry in files:
        require(entry.folders, f"{entry.name} is in no subfolder, so dataset.group=folder has none for it.")
    return [tidy(entry.folders[:2][-1]).casefold() for entry in files]


def _walk(folder: Path, parts: tuple[str, ...], above: frozenset[Path]) -> Iterator[FoundFile]:
    if (real := folder.resolve()) in above:  # a link back to an enclosing folder
        return
    try:
        children = sorted(folder.iterdir(), key=_natural)
    except OSError as error:
        raise UserError(f"Cannot open '{folder}': {error.strerror}. Check its permissions.") from error
    for child in children:
        if _CLUTTER.match(child.name):
            continue
        if child.is_dir():
            yield from _walk(child, (*parts, child.name), above | {real})
        elif child.is_file() or not child.exists():  # a broken link is reported when it is read
            yield FoundFile(child, (*parts, child.name))


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name
