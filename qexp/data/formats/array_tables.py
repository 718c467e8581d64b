"""Tables that are stored as arrays, such as a matrix `X` beside a vector `y`: NPY, NPZ, MAT and HDF5."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from qexp.data.formats.arrays import Arrays
from qexp.data.formats.hdf5 import mapped
from qexp.data.tabular.cells import Cells, row_numbers, simple
from qexp.data.tabular.matrices import MatrixTable, fits_doubles
from qexp.data.tabular.names import column_names, listed, name_key, some
from qexp.data.tabular.options import FileOptions, check_size, check_width, chunk_rows
from qexp.errors import require, unknown
from qexp.wording import counted


def array_table(
    arrays: Arrays,
    origin: str,
    options: FileOptions,
    expected: Sequence[str],
    *,
    as_matrix: bool,
    as_series: bool,
) -> Iterator[Cells]:
    """The largest array side by side with those that have as many rows, a block of rows at a time.

    See `read_cells` for the arguments.
    """
    require(
        not arrays.has_objects,
        f"{origin} holds a MATLAB table, string or other object, which only MATLAB reads. "
        "Save it with writetable, or as plain arrays.",
    )
    variables = {each.name: each.values for each in arrays.variables if not each.in_cell}
    require(
        variables or not arrays.variables,
        f"{origin} keeps its arrays in cells, which are not read as a table. Join them into one matrix.",
    )
    chosen = _chosen({name: array for name, array in variables.items() if array.shape}, origin, options.sheet)
    require(chosen, f"{origin} holds no array, so it is no table.")
    if len(chosen) == 1 and len(expected) > 1:
        # MATLAB cannot tell one row from a vector, but the detector that is to score it can.
        chosen = {
            n: a[:].reshape(1, -1) if a.shape == (len(expected),) and not a.dtype.names else a
            for n, a in chosen.items()
        }
    title, main = max(chosen.items(), key=lambda item: (item[1].dtype.kind in "biufcV", item[1].size))
    channels, layout = None, []
    if as_series and main.ndim == 3:
        check_size(origin, cells=main.size)
        require(not options.transpose, f"'{title or origin}' has three axes. Leave dataset.transpose out.")
        moments = _by_moment(main[:], {array.size for array in chosen.values() if _is_vector(array)})
        count, samples, channels = moments.shape
        layout = [f"Read as {count:,} series of {samples:,} samples in {counted(channels, 'channel')}."]
        main = chosen[title] = moments.reshape(count, samples * channels)
    require(
        main.ndim <= 2,
        f"'{title or origin}' has shape {main.shape}, and a table has rows and columns only. Reshape it, "
        "or set dataset=series if it is (series, channels, samples).",
    )
    others = [array for array in chosen.values() if array is not main and array.dtype.kind in "biuf"]
    # A matrix beside it, such as a flag for each class, tells only where both lie the long way.
    lengths = {
        max(array.shape) for array in others if _is_vector(array) or max(array.shape) == max(main.shape)
    }
    across = main.ndim == 2 and not channels and main.shape[1] in lengths and main.shape[0] not in lengths
    if options.transpose is not None and main.ndim == 2:
        across = options.transpose
    rows = main.shape[1] if across else main.shape[0]
    # The axis along which each array has its rows; the main one's is tried first.
    axes = {
        name: next(axis for axis in (int(across), 0, 1) if array.shape[axis : axis + 1] == (rows,))
        for name, array in chosen.items()
        if array.ndim <= 2 and rows in array.shape and array.dtype.kind != "c"
    }
    require(
        title in axes, f"'{title or origin}' holds complex numbers. Save their magnitudes or their parts."
    )
    check_width(sum(chosen[name].size // max(rows, 1) for name in axes), origin)
    spare = {name: array for name, array in chosen.items() if name not in axes}
    names = column_names(_names({name: chosen[name] for name in axes}, rows, spare))
    notes = (*layout, *([f"Not read, since they do not have {rows:,} rows: {some(spare)}."] if spare else []))
    # HDF5 unpacks each stored chunk whole, so a block must not cut through one.
    stored = (getattr(main, "chunks", None) or (1, 1))[axes[title]]
    step = -(-chunk_rows(len(names)) // stored) * stored
    whole = as_matrix and not listed(options.gaps) and fits_doubles(main)
    if whole:
        check_size(origin, cells=rows * len(names))
    for start in [0] if whole else range(0, rows, step):
        if whole:
            table = _matrix_table({name: chosen[name] for name in axes}, axes, title, names)
        else:
            block = slice(start, start + step)
            columns = [part for name, axis in axes.items() for part in _columns(chosen[name], axis, block)]
            table = pa.table([_cells(column) for column in columns], names=names)
        yield Cells(
            table=table,
            rows=row_numbers(0, rows) if whole else np.arange(start + 1, start + 1 + len(table)),
            origin=origin,
            options=options,
            named=names != [str(index) for index in range(len(names))],
            notes=notes if start == 0 else (),
            total=rows,
            channels=channels,
            from_sheet=options.sheet is not None and any(options.sheet in name for name in variables),
        )


def _by_moment(array: np.ndarray, vector_lengths: set[int]) -> np.ndarray:
    """(series, samples, channels), where the samples are the longer axis within a series.

    The series come first, or last as MATLAB has them, if a vector of labels beside the array says so.
    """
    if array.shape[2] in vector_lengths and array.shape[0] not in vector_lengths:
        array = np.moveaxis(array, 2, 0)
    return array.swapaxes(1, 2) if array.shape[1] <= array.shape[2] else array


def _matrix_table(
    arrays: Mapping[str, Any], axes: Mapping[str, int], main: str, names: list[str]
) -> MatrixTable:
    matrix = mapped(arrays[main]).T if axes[main] else mapped(arrays[main])
    columns: list[np.ndarray | None] = []
    for name, array in arrays.items():
        columns += [None] * matrix.shape[1] if name == main else _columns(array, axes[name], slice(None))
    others = {name: _cells(each) for name, each in zip(names, columns, strict=True) if each is not None}
    return MatrixTable(names, matrix, others)


def _chosen(variables: dict[str, Any], origin: str, part: str | None) -> dict[str, Any]:
    """The arrays whose names hold `part`, named without it and without a group that all of them share."""
    if part is not None:
        found = {
            name.replace(part, "").strip("._") or name: array
            for name, array in variables.items()
            if part in name
        }
        if not found and len(variables) > 2:
            raise unknown("dataset.sheet", part, variables)
        variables = found or variables
    keys = " ".join(map(name_key, variables))
    require(
        "train" not in keys or "test" not in keys,
        f"{origin} holds both training and test arrays ({some(variables)}). Choose with dataset.sheet=train.",
    )
    while len({name.partition(".")[0] for name in variables}) == 1 and all("." in name for name in variables):
        variables = {name.partition(".")[2]: array for name, array in variables.items()}
    return variables


def _is_vector(array: Any) -> bool:
    return array.size == max(array.shape)


def _names(used: Mapping[str, Any], rows: int, spare: dict[str, Any]) -> list[str]:
    """A lone matrix's columns go by their indices, or by a list of names, which leaves `spare`."""
    matrices = [name for name, array in used.items() if array.size > rows]
    names: list[str] = []
    for name, array in used.items():
        width = array.size // max(rows, 1)
        titles = [n for n, other in spare.items() if other.dtype.kind in "OSU" and other.shape == (width,)]
        titles = [title for title in titles if not re.search("(?i)class|label|target", title)]
        if array.dtype.names:
            names += array.dtype.names
        elif name not in matrices:
            names.append(name)
        elif titles:
            names += _texts(spare.pop(titles[0])[:]).tolist()
        else:
            names += [str(index) if len(matrices) == 1 else f"{name}.{index}" for index in range(width)]
    return names


def _columns(array: Any, axis: int, rows: slice) -> list[np.ndarray]:
    block = np.asarray(array[:, rows] if axis else array[rows])
    if block.dtype.names:
        return [block[name].reshape(len(block)) for name in block.dtype.names]
    return list(np.ascontiguousarray(np.atleast_2d(block if axis else block.T)))


def _cells(column: np.ndarray) -> pa.Array:
    """Arrow takes no bytes as text, and only this processor's byte order."""
    if column.dtype == np.float64:
        return pa.array(column)
    if column.dtype.kind in "OS":
        return pa.array(_texts(column))
    return simple(pa.array(column.astype(column.dtype.newbyteorder("="), copy=False)))


def _texts(cells: np.ndarray) -> np.ndarray:
    return np.array(
        [cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells]
    )
