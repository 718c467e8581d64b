"""Opens NPY, NPZ, MAT and HDF5 files as arrays by name, and runs no code that they hold."""

import math
import re
import struct
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from qexp.data.formats.array_sizes import mat_size, npz_headers, npz_size
from qexp.data.tabular.names import shorten
from qexp.data.tabular.options import check_size
from qexp.errors import UserError, require

Variables = Mapping[str, Any]  # NumPy or HDF5 arrays by name
_OBJECT_MARK = 0xDD000000
_ONE_AT_A_TIME = Lock()  # two threads that both silence warnings would leave them silenced


@contextmanager
def _npy(path: Path) -> Iterator[Variables]:
    with _explained(path):
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
    yield {"": array}


@contextmanager
def _npz(path: Path) -> Iterator[Variables]:
    with _explained(path):
        size = npz_size(path)
        check_size(path.name, cells=size.values, size=size.bytes)
        variables = npz_arrays(path)
    yield variables


@contextmanager
def _mat(path: Path) -> Iterator[Variables]:
    """MATLAB's variables and the fields of its structs, in any version."""
    from scipy.io.matlab import MatReadError
    from scipy.sparse import issparse

    with _explained(path, TypeError, IndexError, MatReadError, struct.error):
        size = mat_size(path)
        check_size(path.name, cells=size.values, size=size.bytes)
        content = read_mat(path)
    variables = dict(_flattened({name: value for name, value in content.items() if name[:2] != "__"}))
    sparse = {name: value for name, value in variables.items() if issparse(value)}
    check_size(path.name, cells=sum(math.prod(value.shape) for value in sparse.values()))
    variables |= {name: value.toarray() for name, value in sparse.items()}
    largest = max(variables.values(), key=np.size, default=None)
    require(
        "__function_workspace__" not in content and not is_mat_object(largest),
        f"{path.name} holds a MATLAB table, string or other object, which only MATLAB reads. "
        "Save it with writetable, or as plain arrays.",
    )
    require(
        variables or not any(isinstance(value, list) for value in content.values()),
        f"{path.name} keeps its arrays in cells, which are not read as a table. Join them into one matrix.",
    )
    yield variables


@contextmanager
def _hdf5(path: Path) -> Iterator[Variables]:
    """The data sets stay in the file until their rows are read."""
    with open_hdf5(path) as file:
        yield {name.replace("/", "."): item for name, item in hdf5_datasets(file, path.name).items()}


ARRAY_OPENERS = {"npy": _npy, "npz": _npz, "mat": _mat, "hdf5": _hdf5}


def read_mat(path: Path) -> dict[str, Any]:
    """What a MAT file of any version holds. That of version 7.3 is sorted by name."""
    import pymatreader
    from scipy.io.matlab import matfile_version

    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        content = pymatreader.read_mat(path)
    content.pop("#subsystem#", None)  # the insides of objects
    # pymatreader goes through a set of the names, whose order changes from one process to the next.
    return _by_name(content) if matfile_version(path)[0] == 2 else content


def is_mat_object(value: object) -> bool:
    """Whether this is the few numbers that stand for a table, a datetime or another object of MATLAB's."""
    return isinstance(value, np.ndarray) and value.dtype == np.uint32 and _OBJECT_MARK in value.flat[:1]


def _by_name(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _by_name(value[name]) for name in sorted(value)}
    return list(map(_by_name, value)) if isinstance(value, list) else value


def npz_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays, less any short ones of Python objects, such as settings: unpickling could run code."""
    headers = npz_headers(path)
    plain = {name: shape for name, (shape, dtype) in headers.items() if not dtype.hasobject}
    largest = max(plain.values(), key=math.prod, default=()) or (0,)
    for name, (shape, _) in headers.items():
        require(
            name in plain or math.prod(shape) < largest[0],
            f"'{shorten(name)}' in {path.name} holds Python objects, which could run code when opened. "
            "Save it with astype(float) or astype(str).",
        )
    with np.load(path, allow_pickle=False) as file:
        return {name: file[name] for name in plain}


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """The open file. HDF5 reports a compression that it lacks as a missing folder of plugins."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            yield file
    except OSError as error:
        require(
            not re.search(r"read data.*(plugin|required filter)", str(error)),
            f"{path.name} is compressed by a plugin such as Blosc, which is not read. Save it with gzip.",
        )
        raise


def hdf5_datasets(file: Any, origin: str) -> dict[str, Any]:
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


@contextmanager
def _explained(path: Path, *more: type[Exception]) -> Iterator[None]:
    kinds: tuple[type[Exception], ...] = (ValueError, *more)
    try:
        yield
    except UserError:
        raise
    except kinds as error:
        raise UserError(
            f"Cannot read {path.name}: {shorten(str(error), 150)}. Save whole arrays, with no objects."
        ) from None


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif hasattr(value, "toarray"):
            yield prefix + name, value
        elif not isinstance(value, list) or all(np.isscalar(item) for item in value):
            yield prefix + name, np.asarray(value)


def mapped(array: Any) -> np.ndarray:
    """All of an array. One that HDF5 stores as NumPy would is mapped, so that two threads can copy it."""
    if isinstance(array, np.ndarray):
        return array
    from h5py import h5t

    offset = array.id.get_offset()  # None unless the values lie in one piece
    if offset is None or not array.id.get_storage_size() or array.id.get_type() != h5t.py_create(array.dtype):
        return array[:]
    return np.memmap(array.file.filename, array.dtype, "r", offset, array.shape)
