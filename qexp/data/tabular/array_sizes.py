"""How much an NPZ or MAT file holds, found from its headers without unpacking it."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

_HEADER, _COMPRESSED = 128, 15


class Size(NamedTuple):
    """The values in a file's arrays, and their bytes once they are decompressed."""

    values: int
    bytes: int


def npz_headers(path: Path) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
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


def npz_size(path: Path) -> Size:
    """The size of all the arrays."""
    values = sum(math.prod(shape) * len(dtype.names or [None]) for shape, dtype in npz_headers(path).values())
    with zipfile.ZipFile(path) as archive:
        return Size(values, sum(member.file_size for member in archive.infolist()))


def mat_size(path: Path) -> Size:
    """The size of all the variables. Before version 7.3, a struct or a cell counts as if it held doubles."""
    from scipy.io import matlab, whosmat

    version = matlab.matfile_version(path)[0]
    if version == 2:
        return _hdf5_size(path)
    size = sum(_unpacked_bytes(path)) if version == 1 else path.stat().st_size
    try:
        variables = whosmat(path)
    except TypeError:  # SciPy lists no file that holds an object
        return Size(size // 8, size)
    values = sum(math.prod(shape) for _, shape, _ in variables)
    nested = any(kind in ("struct", "cell", "object") for _, _, kind in variables)
    return Size(max(values, size // 8) if nested else values, size)


def _unpacked_bytes(path: Path) -> Iterator[int]:
    """Each variable's. `whosmat` cannot tell, since it gives no sizes for the fields of a struct."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER).endswith(b"IM") else ">II")
        while len(start := file.read(tag.size)) == tag.size:
            kind, stored = tag.unpack(start)
            following, size = file.tell() + stored, stored
            if kind == _COMPRESSED:  # the variable's own tag comes first in it
                size = tag.unpack(zlib.decompressobj().decompress(file.read(min(stored, 4096)), tag.size))[1]
            yield size
            file.seek(following)


def _hdf5_size(path: Path) -> Size:
    import h5py

    items: list[h5py.HLObject] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: items.append(item))
        arrays = [item for item in items if isinstance(item, h5py.Dataset) and item.shape]
        return Size(sum(array.size for array in arrays), sum(array.nbytes for array in arrays))
