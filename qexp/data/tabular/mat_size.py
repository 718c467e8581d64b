"""The size of a MAT file's variables, found without unpacking them."""

import struct
import zlib
from pathlib import Path

_HEADER, _COMPRESSED = 128, 15


def mat_bytes(path: Path) -> int:
    """How many bytes the variables hold once they are decompressed.

    SciPy's `whosmat` cannot tell, since it gives no sizes for the fields of a struct.
    """
    with path.open("rb") as file:
        version = file.read(_HEADER)[-4:]
        if version in (b"\0\2IM", b"\2\0MI"):
            return _hdf5_bytes(path)
        if version not in (b"\0\1IM", b"\1\0MI"):  # version 4 has no compression
            return path.stat().st_size
        tag, total = struct.Struct("<II" if version.endswith(b"IM") else ">II"), 0
        while len(start := file.read(tag.size)) == tag.size:
            kind, stored = tag.unpack(start)
            following, size = file.tell() + stored, stored
            if kind == _COMPRESSED:  # the variable's own tag comes first in it
                size = tag.unpack(zlib.decompressobj().decompress(file.read(min(stored, 4096)), tag.size))[1]
            total += size
            file.seek(following)
    return total


def _hdf5_bytes(path: Path) -> int:
    import h5py

    sizes: list[int] = []
    with h5py.File(path, "r") as file:
        file.visititems(lambda _, item: sizes.append(getattr(item, "nbytes", 0)))
    return sum(sizes)
