"""Opens the binary formats of recordings as named arrays, each with its own library."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from qexp.data.formats.array_sizes import mat_size, npz_size
from qexp.data.tabular.array_files import hdf5_datasets, is_mat_object, npz_arrays, open_hdf5, read_mat
from qexp.data.tabular.names import name_key, some
from qexp.data.tabular.options import MAX_BYTES, check_size
from qexp.errors import require

MAX_CHANNELS = 1000
CWRU_PREFIX = re.compile(r"X(\d+)_(?=(DE|FE|BA)_time$)")
_RATE = re.compile(r"(.*\.)?(fs|sr|srate|fsample|sampl(e|ing)(rate|freq|frequency))(hz)?")
_PREVIEW = re.compile(r"Decimated Data_Level\d+$")
_NAME_FIELDS, _DATA_FIELDS = ("name", "label"), ("data", "values", "value", "signal", "samples")


@dataclass(frozen=True)
class Array:
    """Channels of one length, which stay in the file until they are read.

    Attributes:
        names: A name for each channel.
        length: Samples in each.
        read: Gives each channel's samples in a slice.
        rate: Samples a second, if the array says.
    """

    names: list[str]
    length: int
    read: Callable[[slice], list[np.ndarray]]
    rate: float | None = None


@dataclass
class Contents:
    """What an open file holds.

    Attributes:
        arrays: Its arrays of samples.
        named: Whether their names are ones that other files would share.
        rate: Samples a second, if the file says.
        aliases: The names of arrays by their other names, such as their full paths in the file.
    """

    arrays: list[Array] = field(default_factory=list)
    named: bool = False
    rate: float | None = None
    aliases: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: Any, *, rate: float | None = None) -> None:
        """Take in a NumPy or HDF5 array: as channels along its longer side, or as the sampling rate."""
        sides = [axis for axis, size in enumerate(value.shape or ()) if size != 1]
        if not sides:
            self.rate = _stated_rate({name: value}) or self.rate
            return
        time = max(sides, key=lambda axis: value.shape[axis])
        length, fields = value.shape[time], value.dtype.names
        count = value.size // max(length, 1)
        if fields and count == 1:
            names = [part for part in fields if not value.dtype[part].shape]
        elif value.dtype.kind in "biufUM" and len(sides) <= 2 and 1 <= count <= MAX_CHANNELS:
            names = [f"{name}.{index}".lstrip(".") for index in range(count)] if count > 1 else [name or "0"]
        else:
            return

        def read(rows: slice) -> list[np.ndarray]:
            block = value[(slice(None),) * time + (rows,)]
            if fields:
                return [block[part].reshape(-1) for part in names]
            return list(np.moveaxis(block, time, -1).reshape(count, -1))

        shown = [f"{name}.{part}".lstrip(".") for part in names] if fields else names
        self.arrays.append(Array(shown, length, read, rate))
        # A lone variable is often named after its file, so it may be matched by position.
        self.named = len(self.arrays) > 1 or bool(fields)


@contextmanager
def _sound(path: Path) -> Iterator[Contents]:
    """Whole-number samples are scaled to [-1, 1], so that bit depths agree."""
    import soundfile

    with path.open("rb") as raw, soundfile.SoundFile(raw) as file:

        def read(rows: slice) -> list[np.ndarray]:
            file.seek(rows.start)
            return list(file.read(rows.stop - rows.start, always_2d=True).T)

        names = [str(index) for index in range(file.channels)]
        yield Contents([Array(names, file.frames, read)], rate=float(file.samplerate))


@contextmanager
def _npy(path: Path) -> Iterator[Contents]:
    def mapped() -> Contents:
        array = np.lib.format.open_memmap(path, mode="r")  # which never unpickles
        (contents := Contents()).add("", array)
        require(
            contents.arrays and array.dtype.kind != "U",
            f"{path.name} holds {array.dtype} of shape {array.shape}. Save real numbers as "
            f"(samples,) or (samples, channels), with at most {MAX_CHANNELS:,} channels.",
        )
        return contents

    def read(rows: slice) -> list[np.ndarray]:
        # Copied, and mapped anew after the start, so that neither old pages nor the open file are held.
        source = mapped() if rows.start else first
        return [np.array(column) for column in source.arrays[0].read(rows)]

    first = mapped()
    yield Contents([Array(first.arrays[0].names, first.arrays[0].length, read)], named=first.named)


@contextmanager
def _npz(path: Path) -> Iterator[Contents]:
    contents = Contents()
    for name, value in npz_arrays(path).items():
        contents.add(name, value)
    yield contents


@contextmanager
def _hdf5(path: Path) -> Iterator[Contents]:
    with open_hdf5(path) as file:
        contents, datasets = Contents(rate=_stated_rate(file.attrs)), hdf5_datasets(file, path.name)
        tops = {name.partition("/")[0] for name in datasets}
        for name, item in datasets.items():
            # A group that holds everything is often named after its file.
            shown = name.partition("/")[2] if len(tops) == 1 and "/" in name else name
            rate = _stated_rate(item.attrs) or _stated_rate(item.parent.attrs)
            contents.add(shown.replace("/", "."), item, rate=rate)
            contents.aliases[name] = shown.replace("/", ".")
        yield contents


@contextmanager
def _tdms(path: Path) -> Iterator[Contents]:
    from nptdms import TdmsFile

    with TdmsFile.open(path) as file:
        channels = [channel for group in file.groups() for channel in group.channels() if len(channel)]
        # SignalExpress adds thinned copies of each channel, for its own plots.
        channels = [channel for channel in channels if not _PREVIEW.search(channel.group_name)]
        distinct = len({channel.name for channel in channels}) == len(channels)
        contents = Contents(named=True, rate=_stated_rate(file.properties))
        for channel in channels:
            full = f"{channel.group_name}.{channel.name}"
            name = contents.aliases[full] = channel.name if distinct else full
            step = channel.properties.get("wf_increment", 1)  # 1 is what LabVIEW writes if it is not told

            def read(rows: slice, channel: Any = channel) -> list[np.ndarray]:
                return [channel.read_data(rows.start, rows.stop - rows.start)]

            contents.arrays.append(Array([name], len(channel), read, None if step in (0, 1) else 1 / step))
        yield contents


@contextmanager
def _mat(path: Path) -> Iterator[Contents]:
    variables = {name: value for name, value in read_mat(path).items() if not name.startswith("__")}
    contents = Contents()
    for name, title, value in _flattened(_comparable(variables, path.stem)):
        if title and title not in contents.aliases.values():
            contents.aliases[name] = title
        contents.add(contents.aliases.get(name, name), value)
    # SciPy calls any object `None`.
    held = some("an object" if name == "None" else name for name in variables) or "a header"
    require(
        contents.arrays,
        f"{path.name} holds no array of samples, only {held}. Save real numbers as (samples, channels); "
        "only MATLAB reads its tables and other objects.",
    )
    yield contents


OPENERS: dict[str, Callable[[Path], AbstractContextManager[Contents]]] = {
    "wav": _sound,
    "npy": _npy,
    "npz": _npz,
    "mat": _mat,
    "hdf5": _hdf5,
    "tdms": _tdms,
}


def check_unpacked(path: Path, form: str, *, fitting: bool) -> None:
    """Refuse a file that is past the limits, if its format is one that `OPENERS` unpack whole."""
    if form not in ("mat", "npz"):
        return
    size = mat_size(path) if form == "mat" else npz_size(path)
    require(
        size.bytes <= MAX_BYTES,
        f"{path.name} unpacks past the limit of {MAX_BYTES / 1e9:g} GB for a file that must be read whole. "
        "Save it in parts, or as HDF5.",
    )
    if fitting:
        check_size(path.name, cells=size.values)


def _stated_rate(settings: Mapping[str, Any]) -> float | None:
    """The positive number under a name such as `fs` or `sample_rate`."""
    for name in settings:
        if _RATE.fullmatch(name_key(name)):
            value = np.asarray(settings[name])
            if value.size == 1 and value.dtype.kind in "iuf" and 0 < value.item() < np.inf:
                return float(value.item())
    return None


def _comparable(content: dict[str, Any], stem: str) -> dict[str, Any]:
    """The variables under names that do not depend on the file: `X105_DE_time` becomes `DE_time`."""
    if len(content) == 1 and isinstance(only := next(iter(content.values())), dict):
        return only
    numbers = {name: int(match[1]) for name in content if (match := CWRU_PREFIX.match(name))}
    # Some CWRU files also hold a second recording; a few hold theirs under another number.
    own = {number for number in numbers.values() if str(number) == stem.lstrip("0")} or set(numbers.values())
    if len(own) != 1:
        return content
    return {
        CWRU_PREFIX.sub("", name): value for name, value in content.items() if numbers.get(name, *own) in own
    }


def _flattened(value: object, name: str = "", title: str = "") -> Iterator[tuple[str, str, np.ndarray]]:
    """The arrays inside structs and cells: each with its dotted name, and any that a struct gives it."""
    if isinstance(value, list) and not all(isinstance(item, str) for item in value):
        for index, item in enumerate(value):
            own = _titles(item) if isinstance(item, dict) else None
            yield from _flattened(item, f"{name}.{index}", own if isinstance(own, str) else "")
    elif isinstance(value, dict):
        titles = _titles(value)
        for key, item in value.items():
            path, is_data = f"{name}.{key}".lstrip("."), key.lower() in _DATA_FIELDS
            # An array of structs arrives as one struct of lists.
            if is_data and isinstance(titles, list) and isinstance(item, list) and len(item) == len(titles):
                for index, (part, own) in enumerate(zip(item, titles, strict=True)):
                    yield from _flattened(part, f"{path}.{index}", own if isinstance(own, str) else "")
            else:
                yield from _flattened(item, path, title if is_data else "")
    elif not is_mat_object(value):
        yield name, title.strip(), np.asarray(value)


def _titles(struct: dict[str, Any]) -> object:
    return next((value for key, value in struct.items() if key.lower() in _NAME_FIELDS), None)
