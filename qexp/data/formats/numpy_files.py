"""NumPy's NPY and NPZ files. Nothing in them is unpickled, since that could run code."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from qexp.data.formats.arrays import Arrays, Lazy, Size, Variable
from qexp.data.tabular.names import shorten
from qexp.data.tabular.options import CHUNK_CELLS, FileOptions
from qexp.errors import require


@contextmanager
def open_npy(path: Path, options: FileOptions) -> Iterator[Arrays]:
    """The one array, which has no name."""
    array = np.lib.format.open_memmap(path, mode="r")
    # A long one is mapped anew for each part, so that the pages of earlier parts are let go.
    parts = Lazy(array.shape, array.dtype, lambda key: np.lib.format.open_memmap(path, mode="r")[key])
    yield Arrays([Variable(("",), parts if array.size > CHUNK_CELLS else array)])


@contextmanager
def open_npz(path: Path, options: FileOptions) -> Iterator[Arrays]:
    """The arrays, less any short ones of Python objects, such as settings."""
    headers = _headers(path)
    plain = {name: shape for name, (shape, dtype) in headers.items() if not dtype.hasobject}
    largest = max(plain.values(), key=math.prod, default=()) or (0,)
    for name, (shape, _) in headers.items():
        require(
            name in plain or math.prod(shape) < largest[0],
            f"'{shorten(name)}' in {path.name} holds Python objects, which could run code when opened. "
            "Save it with astype(float) or astype(str).",
        )
    with np.load(path, allow_pickle=False) as file:
        yield Arrays([Variable((name,), file[name]) for name in plain])


def npz_size(path: Path) -> Size:
    """The size of all the arrays, found from their headers."""
    values = sum(math.prod(shape) * len(dtype.names or [None]) for shape, dtype in _headers(path).values())
    with zipfile.ZipFile(path) as archive:
        return Size(values, sum(member.file_size for member in archive.infolist()))


def _headers(path: Path) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
    """Each array's shape and type, by its name."""
    headers = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as file:
                if np.lib.format.read_magic(file)[0] == 1:
                    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                else:
                    shape, _, dtype = np.lib.format.read_array_header_2_0(file)
            headers[name.removesuffix(".npy")] = shape, dtype
    return headers
