"""Finds the files that a path names: one file, all those under a folder, or those that match a pattern."""

import glob
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from qexp.data.formats.registry import FORMATS
from qexp.data.tabular.names import some
from qexp.errors import UserError, require

MAX_FILES = 1_000_000
TABLE_SUFFIXES = frozenset(
    suffix for form in FORMATS if form.rows and not form.recording for suffix in form.suffixes
)
_TEXT_SUFFIXES = frozenset({".txt", ".dat", ".asc"})
_CLUTTER = re.compile(r"\.|~\$|__MACOSX$|@eaDir$|Thumbs\.db$|desktop\.ini$", re.IGNORECASE)
_PAPERWORK = re.compile(r"readme|licen[cs]e", re.IGNORECASE)
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class FoundFile:
    """A file, and its path below the folder that the user named."""

    path: Path
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        """The relative path as printable text."""
        return os.fsencode("/".join(self.parts)).decode(errors="replace")


def find_files(path: str | Path) -> list[FoundFile]:
    """The visible files that a path names, with `2.wav` before `10.wav`.

    Args:
        path: A file, a folder, or a pattern such as `runs/*/acc_*.csv`, in which `**` stands for any number
            of folders. The matches are named from the last folder before the first wildcard.

    Example:
        >>> [file.name for file in find_files(Path(__file__).parent / "find*.py")]
        ['finding.py']
    """
    root = Path(path).expanduser()
    if str(path) and root.exists():
        found = _below(root, () if root.is_dir() else (root.name,), frozenset())
    else:
        require(_WILDCARD.search(str(path)), f"There is no file or folder '{path}'. Check the path.")
        found = _matches(root)
    files = list(islice(found, MAX_FILES + 1))
    require(len(files) <= MAX_FILES, f"'{path}' holds over {MAX_FILES:,} files. Name a folder with fewer.")
    require(files or root.is_dir(), f"No file matches '{path}'. Check the path.")
    return list(dict.fromkeys(files))


def data_files(
    path: str | Path, suffixes: Collection[str] = TABLE_SUFFIXES, *, what: str, any_suffix: bool = False
) -> tuple[list[FoundFile], list[str]]:
    """The files at a path that hold data, and a note on the others.

    Args:
        path: See `find_files`. One file is taken whatever its name.
        suffixes: Those of data files. Where no file has one, `.txt`, `.dat` and `.asc` files are taken.
        what: What such files are called in messages, such as `recordings`.
        any_suffix: Take every file where there are none of those either, as is done for a pattern.
    """
    everything, root = find_files(path), Path(path).expanduser()
    if root.is_file():
        return everything, []
    named = [file for file in everything if not _PAPERWORK.match(file.path.name)]
    present = {file.path.suffix.lower() for file in named}
    # Beside files with a telling suffix, a .txt file is more likely a note.
    chosen = present.intersection(suffixes) or present & _TEXT_SUFFIXES
    if not chosen and (any_suffix or not root.exists()):
        chosen = present
    files = [file for file in named if file.path.suffix.lower() in chosen]
    require(
        files,
        f"'{path}' holds no {what} with a known suffix ({some(sorted(suffixes), 20)}). "
        "For other suffixes, set dataset.format.",
    )
    return files, strays(everything, files, what)


def strays(everything: Sequence[FoundFile], taken: Sequence[FoundFile], what: str) -> list[str]:
    """A note on the files that were passed over."""
    others = set(everything).difference(taken)
    names = [file.name for file in everything if file in others]
    return [f"Files left out as not {what}: {some(names, 5)}."] if names else []


def _matches(pattern: Path) -> Iterator[FoundFile]:
    # A folder that exists is taken as typed, even if its name has brackets.
    root = next((parent for parent in pattern.parents if parent.is_dir()), Path())
    # `Path.glob` would not follow links to folders, nor match files with a last `**`.
    matches = glob.iglob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    found = [Path(match).parts for match in islice(matches, MAX_FILES + 1)]
    for parts in sorted(found, key=lambda parts: [_natural(part) for part in parts]):
        if not any(_CLUTTER.match(part) for part in parts):
            yield from _below(root.joinpath(*parts), parts, frozenset())


def _below(path: Path, parts: tuple[str, ...], above: frozenset[Path]) -> Iterator[FoundFile]:
    if not path.is_dir():
        if path.is_file() or not path.exists():  # a broken link is reported when it is read
            yield FoundFile(path, parts)
        return
    if (real := path.resolve()) in above:  # a link back to an enclosing folder
        return
    try:
        children = sorted(path.iterdir(), key=lambda child: _natural(child.name))
    except OSError as error:
        raise UserError(f"Cannot open '{path}': {error.strerror}. Check its permissions.") from error
    for child in children:
        if not _CLUTTER.match(child.name):
            yield from _below(child, (*parts, child.name), above | {real})


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
