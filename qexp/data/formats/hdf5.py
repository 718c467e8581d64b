"""HDF5 files, whose data sets stay in the file until their rows are read."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qexp.data.formats.arrays import Arrays, Lazy, Variable, stated_rate
from qexp.data.tabular.names import shorten
from qexp.data.tabular.options import FileOptions
from qexp.errors import require


@contextmanager
def open_hdf5(path: Path, options: FileOptions) -> Iterator[Arrays]:
    """The data sets, each with the rate that it, its group or the file states."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            overall = stated_rate(file.attrs)
            yield Arrays(
                [
                    Variable(
                        tuple(name.split("/")),
                        item if options.raw else _unpacked(item),
                        rate=stated_rate(item.attrs) or stated_rate(item.parent.attrs) or overall,
                    )
                    for name, item in _datasets(file, path.name).items()
                ]
            )
    except OSError as error:  # HDF5 reports a compression that it lacks as a missing folder of plugins
        require(
            not re.search(r"read data.*(plugin|required filter)", str(error)),
            f"{path.name} is compressed by a plugin such as Blosc, which is not read. Save it with gzip.",
        )
        raise


def _datasets(file: Any, origin: str) -> dict[str, Any]:
    """The data sets of an open HDF5 file by their paths. One that points into other files is refused."""
    import h5py

    found = {}

    def collect(name: str, item: Any) -> None:
        require(
            "pandas_type" not in item.attrs,
            f"{origin} is from pandas' to_hdf, which pickles some columns. Save it with to_parquet.",
        )
        if isinstance(item, h5py.Dataset):
            require(
                not (item.external or item.is_virtual),
                f"{origin} keeps '{shorten(name)}' in other files. Save the values in the file itself.",
            )
            found[name] = item

    file.visititems(collect)
    return found


def _unpacked(item: Any) -> Any:
    """The values that a data set stands for under the CF conventions, which netCDF and xarray follow."""
    gaps = [item.attrs[name] for name in ("_FillValue", "missing_value") if name in item.attrs]
    scale, offset = item.attrs.get("scale_factor", 1.0), item.attrs.get("add_offset", 0.0)
    if item.dtype.kind not in "iuf" or not item.shape or not (gaps or np.any(scale != 1) or np.any(offset)):
        return item

    def read(key: Any) -> np.ndarray:
        stored = item[key]
        values = stored * np.float64(np.asarray(scale).item()) + np.asarray(offset).item()
        for gap in gaps:
            values[np.isin(stored, np.asarray(gap).astype(stored.dtype))] = np.nan
        return values

    return Lazy(item.shape, np.dtype(float), read, item.chunks)


def mapped(array: Any) -> np.ndarray:
    """All of an array. One that HDF5 stores as NumPy would is mapped, so that two threads can copy it."""
    if isinstance(array, np.ndarray | Lazy):
        return array[:]
    from h5py import h5t

    offset = array.id.get_offset()  # None unless the values lie in one piece
    if offset is None or not array.id.get_storage_size() or array.id.get_type() != h5t.py_create(array.dtype):
        return array[:]
    return np.memmap(array.file.filename, array.dtype, "r", offset, array.shape)
