"""MATLAB's files of any version: their variables, and the arrays inside their structs and cells."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from qexp.data.formats.arrays import Arrays, Variable
from qexp.data.tabular.options import FileOptions, check_size

_OBJECT_MARK = 0xDD000000
_NAME_FIELDS, _DATA_FIELDS = ("name", "label"), ("data", "values", "value", "signal", "samples")
_ONE_AT_A_TIME = Lock()  # two threads that both silence warnings would leave them silenced


@contextmanager
def open_mat(path: Path, options: FileOptions) -> Iterator[Arrays]:
    """The arrays, with sparse ones filled in. MATLAB's tables and other objects are passed over."""
    from scipy.sparse import issparse

    content = _content(path)
    found = list(_fields({name: value for name, value in content.items() if name[:2] != "__"}, ()))
    check_size(path.name, cells=sum(math.prod(each.values.shape) for each in found if issparse(each.values)))
    variables = [
        each._replace(values=each.values.toarray() if issparse(each.values) else np.asarray(each.values))
        for each in found
        if not _is_object(each.values)
    ]
    largest = max((each.values for each in found), key=np.size, default=None)
    yield Arrays(variables, has_objects="__function_workspace__" in content or _is_object(largest))


def _content(path: Path) -> dict[str, Any]:
    """What a MAT file of any version holds. That of version 7.3 is sorted by name."""
    import pymatreader
    from scipy.io.matlab import matfile_version

    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):
        content = pymatreader.read_mat(path)
    content.pop("#subsystem#", None)  # the insides of objects
    # pymatreader goes through a set of the names, whose order changes from one process to the next.
    return _by_name(content) if matfile_version(path)[0] == 2 else content


def _is_object(value: object) -> bool:
    """Whether this is the few numbers that stand for a table, a datetime or another object of MATLAB's."""
    return isinstance(value, np.ndarray) and value.dtype == np.uint32 and _OBJECT_MARK in value.flat[:1]


def _by_name(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _by_name(value[name]) for name in sorted(value)}
    return list(map(_by_name, value)) if isinstance(value, list) else value


def _fields(
    struct: dict[str, Any], path: tuple[str, ...], title: str = "", *, in_cell: bool = False
) -> Iterator[Variable]:
    """The arrays in a struct. Its data takes the `title` that the struct has in a list of structs."""
    titles = _titles(struct)
    for key, item in struct.items():
        is_data = key.lower() in _DATA_FIELDS
        # An array of structs arrives as one struct of lists.
        if is_data and isinstance(titles, list) and isinstance(item, list) and len(item) == len(titles):
            for index, (part, own) in enumerate(zip(item, titles, strict=True)):
                yield from _arrays(part, (*path, f"{key}.{index}"), own, in_cell=True)
        else:
            yield from _arrays(item, (*path, key), title if is_data else "", in_cell=in_cell)


def _arrays(value: Any, path: tuple[str, ...], title: object, *, in_cell: bool) -> Iterator[Variable]:
    title = title.strip() if isinstance(title, str) else ""
    if isinstance(value, dict):
        yield from _fields(value, path, title, in_cell=in_cell)
    elif isinstance(value, list) and not all(np.isscalar(item) for item in value):
        for index, item in enumerate(value):
            own = _titles(item) if isinstance(item, dict) else ""
            yield from _arrays(item, (*path[:-1], f"{path[-1]}.{index}"), own, in_cell=True)
    else:
        yield Variable(path, value, title, in_cell=in_cell)


def _titles(struct: dict[str, Any]) -> object:
    return next((value for key, value in struct.items() if key.lower() in _NAME_FIELDS), None)
