"""How much a MAT file holds, found from its headers without unpacking it."""

import math
import struct
import zlib
from collections.abc import Iterator
from itertools import accumulate, chain
from pathlib import Path

from qexp.data.formats.arrays import Size
from qexp.data.tabular import options

_HEADER, _MATRIX, _COMPRESSED = 128, 14, 15
_TAG, _PIECE = 8, 4096  # bytes; a piece unpacks to a few MB at most
_WIDTHS = {3: 2, 4: 2, 5: 4, 6: 4, 7: 4, 9: 8, 12: 8, 13: 8, 17: 2, 18: 4}  # bytes, by MAT's type code


def mat_size(path: Path) -> Size:
    """The size of all the variables. Values in structs are counted only as far as the limit needs."""
    from scipy.io import matlab, whosmat

    version = matlab.matfile_version(path)[0]
    if version == 2:
        return _hdf5_size(path)
    size = path.stat().st_size
    if version == 1:  # a variable starts with its own tag
        size = sum(tag.unpack_from(next(pieces, b""))[1] for tag, pieces in _variables(path))
    try:
        variables = whosmat(path)
    except TypeError:  # SciPy lists no file that holds an object
        variables = [("", (), "object")]
    values = sum(math.prod(shape) for _, shape, _ in variables)
    nested = any(kind in ("struct", "cell", "object") for _, _, kind in variables)
    if nested and options.MAX_CELLS < size <= options.MAX_BYTES:  # no value takes less than a byte
        for total in accumulate(_array_lengths(path)):
            values = max(values, total)
            if values > options.MAX_CELLS:
                break
    return Size(values, size)


def _variables(path: Path) -> Iterator[tuple[struct.Struct, Iterator[bytes]]]:
    """For each variable: the layout of a tag (type and size), and its bytes in pieces, unpacked."""
    with path.open("rb") as file:
        tag = struct.Struct("<II" if file.read(_HEADER).endswith(b"IM") else ">II")
        while len(start := file.read(_TAG)) == _TAG:
            kind, stored = tag.unpack(start)
            following = file.tell() + stored
            pieces = (file.read(min(_PIECE, left)) for left in range(stored, 0, -_PIECE))
            if kind == _COMPRESSED:
                yield tag, map(zlib.decompressobj().decompress, pieces)
            else:
                yield tag, chain([start], pieces)
            file.seek(following)


def _array_lengths(path: Path) -> Iterator[int]:
    """Those inside structs and cells too, which SciPy does not list. Each comes before its values do."""
    for tag, pieces in _variables(path):
        held, place = b"", 0
        for piece in pieces:
            held += piece
            while place + _TAG <= len(held):
                kind, size = tag.unpack_from(held, place)
                place += _TAG
                # A matrix is made of more elements, and a very small element lies within its tag.
                if kind != _MATRIX and kind < 2**16:
                    yield size // _WIDTHS.get(kind, 1)
                    place += -(-size // _TAG) * _TAG
            held, place = held[place:], max(place - len(held), 0)


def _hdf5_size(path: Path) -> Size:
    import h5py

    items: list[h5py.HLObject] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: items.append(item))
        arrays = [item for item in items if isinstance(item, h5py.Dataset) and item.shape]
        return Size(sum(array.size for array in arrays), sum(array.nbytes for array in arrays))
