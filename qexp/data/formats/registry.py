"""Every file format that qexp knows: how it is recognised, and what reads it. A format is one entry here."""

import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qexp.data.formats import columnar, instruments
from qexp.data.formats.arrays import Arrays, Size
from qexp.data.formats.hdf5 import open_hdf5
from qexp.data.formats.json_tables import read_json
from qexp.data.formats.matlab import open_mat
from qexp.data.formats.matlab_sizes import mat_size
from qexp.data.formats.numpy_files import npz_size, open_npy, open_npz
from qexp.data.formats.signals import open_sound, open_tdms
from qexp.data.formats.text_tables import read_arff, read_csv
from qexp.data.formats.workbooks import read_excel
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.delimited import DECOMPRESSORS, open_bytes
from qexp.data.tabular.names import shorten
from qexp.data.tabular.options import MAX_BYTES, FileOptions, check_size, chunk_rows
from qexp.errors import UserError, require, unknown


@dataclass(frozen=True)
class Format:
    """A format that is read. It gives either `rows` or `arrays`, and tables and recordings use both alike.

    Attributes:
        name: Its value for `dataset.format`.
        suffixes: Those by which its files are picked out of a folder.
        signature: A pattern that its files start with.
        rows: Reads a file as chunks of `Cells`, given the options and any column names that are expected.
        arrays: Opens a file as named arrays.
        measure: Sizes a file without unpacking it, where `arrays` must unpack it whole.
        takes: Which of the options `header`, `separator` and `transpose` apply to it.
        text: Whether it is text, which may be compressed, and is read in a zip without being unpacked.
        recording: What a file is called, if it can only be a recording.
    """

    name: str
    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None
    rows: Callable[[Path, FileOptions, Sequence[str]], Iterator[Cells]] | None = None
    arrays: Callable[[Path, FileOptions], AbstractContextManager[Arrays]] | None = None
    measure: Callable[[Path], Size] | None = None
    takes: tuple[str, ...] = ()
    text: bool = False
    recording: str | None = None


def _read_feather(path: Path, options: FileOptions, expected: Sequence[str]) -> Iterator[Cells]:
    from pyarrow.dataset import dataset

    file = dataset(path, format="feather")
    batches = file.to_batches(batch_size=chunk_rows(len(file.schema)), use_threads=False, batch_readahead=0)
    return columnar.typed_cells(batches, path.name, options, total=file.count_rows())


_GRID, _MATRIX = ("header", "separator", "transpose"), ("transpose",)
_VALUE = rb'([-\d"]|null|true|false|NaN|Infinity)'
_JSON = (
    rb"((#|//|```)[^\n]*\n)*\s*("
    rb'(\[\s*)?\{\s*"[^"\n]*"\s*:'  # records or columns
    rb"|\[\s*\[\s*" + _VALUE + rb"|\[\s*" + _VALUE + rb"[^\[\]]*+(\]\s*(\Z|[\r\n]\[)|\Z))"  # lists
)
_MAT = (
    rb"(?s)MATLAB \d\.\d MAT-file"
    rb"|[\0-\x34]\0\0\0.{8}[\0\1]\0\0\0[^\0]\0\0\0[A-Za-z]"  # version 4 starts with a matrix
    rb"|\0\0(\x03[\xe8-\xff]|\x04[\0-\x1c]).{8}\0\0\0[\0\1]\0\0\0[^\0][A-Za-z]"  # big-endian
)
_RIGOL = rb"(?i)[\s\S]*?\b(CH\d|MATH).*\b(Start\W+Increment\b|t0 *=.*\btInc *=)"
_TEKTRONIX = (
    rb'(?im)[\s\S]*?(?:^\W*Record Length[ "]*([,;\t])(.*?\1){2}[ "]*[-+]?\d.*\1'
    rb'|^\W*Model\W[\s\S]*[\r\n]"?Sample Interval\W[\s\S]*[\r\n]"?(?-i:TIME)"?[,;\t])'
)

CSV = Format("csv", (".csv", ".gz", ".bz2", ".xz"), rows=read_csv, takes=_GRID, text=True)
ZIP = Format("zip", signature=rb"PK\x03\x04", takes=_GRID)  # its one file is in any of the other formats
# To a table, these are delimited text like any other.
OSCILLOSCOPES = (
    Format("rigol", (), _RIGOL, rows=partial(instruments.read_export, instruments.rigol), takes=_GRID),
    Format(
        "tektronix", (), _TEKTRONIX, rows=partial(instruments.read_export, instruments.tektronix), takes=_GRID
    ),
)
FORMATS = (
    CSV,
    Format("tsv", (".tsv",), rows=read_csv, takes=_GRID, text=True),
    Format("excel", (".xlsx", ".xls"), rb"\xd0\xcf\x11\xe0", rows=read_excel, takes=_GRID),
    Format("parquet", (".parquet",), rb"PAR1(?![\w,;|\t])", rows=columnar.read_parquet),
    Format("feather", (".feather", ".arrow"), rb"ARROW1\0", rows=_read_feather),
    Format("arff", (".arff",), rows=read_arff, takes=("separator",), text=True),
    Format("json", (), _JSON, rows=read_json, text=True),
    Format("jsonl", (".jsonl",), rows=read_json, text=True),
    Format("mat", (".mat",), _MAT, arrays=open_mat, measure=mat_size, takes=_MATRIX),
    Format("npz", (".npz",), arrays=open_npz, measure=npz_size, takes=_MATRIX),
    Format("npy", (".npy",), rb"\x93NUMPY", arrays=open_npy, takes=_MATRIX),
    Format("hdf5", (".h5", ".hdf5", ".hdf"), rb"\x89HDF\r\n", arrays=open_hdf5, takes=_MATRIX),
    ZIP,
    Format(
        "wav",
        (".wav", ".flac"),
        rb"(?s)(RIF[FX]|RF64)....WAVE|fLaC",
        arrays=open_sound,
        recording="a sound file",
    ),
    Format("tdms", (".tdms",), rb"TDSm", arrays=open_tdms, recording="a TDMS recording"),
    Format(
        "lvm",
        (".lvm",),
        rb"(?i)\W{0,9}LabVIEW Measurement",
        rows=partial(instruments.read_export, instruments.labview),
        takes=_GRID,
        text=True,
        recording="a LabVIEW measurement file",
    ),
)

_EXPORT = "Export it as CSV or Parquet"
_NOT_READ = {
    rb"(?i:(\s*[#%][^\n]*\n)*\s*@problemName)": ("a .ts file of series", "dataset=series reads it"),
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": ("a picture", "dataset=images reads a folder of them"),
    rb"SQLite format 3": ("an SQLite database", _EXPORT),
    rb"FEA1\0": ("a Feather file of version 1", _EXPORT),
    rb"Obj\x01": ("an Avro file", _EXPORT),
    rb"CDF[\x01\x02\x05]": ("a classic NetCDF file", _EXPORT),
    rb"MDF {5}|UnFinMF": ("an ASAM MDF recording", _EXPORT),
    rb"\$FL[23]": ("an SPSS file", _EXPORT),
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0": ("a Stata file", _EXPORT),
    rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]": ("an R data file", _EXPORT),
    rb"\x80[\x02-\x05]": ("a Python pickle, which could run code when opened", _EXPORT),
    rb"%PDF-": ("a PDF document", _EXPORT),
    rb"(?i:\s*(<\?xml|<!doctype html|<html|<table))": ("an XML or HTML document", _EXPORT),
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar *\0": ("a 7z, RAR or tar archive", "Unpack it first"),
    rb"\x28\xb5\x2f\xfd": ("compressed with Zstandard", "Unpack it first, or compress it with gzip"),
}


def named(name: str) -> Format:
    """The format that a value of `dataset.format` stands for.

    Example:
        >>> named("Parquet").suffixes
        ('.parquet',)
    """
    formats = {form.name: form for form in (*FORMATS, *OSCILLOSCOPES)}
    if name.lower() not in formats:
        raise unknown("dataset.format", name, formats)
    return formats[name.lower()]


def detect(path: Path, *, recording: bool = False) -> Format:
    """A file's format, by how it starts, since names mislead. Only a `recording` may be an oscilloscope's.

    Raises:
        UserError: If the file is in a known format that is not read.
    """
    with open_bytes(path) as file:
        compressed = not isinstance(file, io.BufferedReader)
        start = file.read(200_000).removeprefix(b"\xef\xbb\xbf")
    for signature, (what, remedy) in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise UserError(f"{path.name} is {what}, which is not read as a table. {remedy}.")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, as PowerShell writes
        start = start[2:].replace(b"\0", b"")
    if found := _signed(start, FORMATS):
        require(
            found.text or not compressed,
            f"{path.name} is a compressed {found.name} file. Only text is read so; unpack it first.",
        )
        return _zipped(path) if found is ZIP else found
    if b"@" in start and re.search(rb"(?im)^[ \t]*@attribute\s", start.replace(b"\0", b"")):
        return named("arff")
    return _signed(start[:2000], OSCILLOSCOPES if recording else ()) or CSV


def is_text(path: Path) -> bool:
    """Whether the file starts as neither a compressed one nor one in a binary format that is read."""
    with path.open("rb") as file:
        start = file.read(100)
    return start[:3] not in DECOMPRESSORS and (_signed(start, FORMATS) or CSV).text


@contextmanager
def open_arrays(form: Format, path: Path, options: FileOptions, *, fitting: bool) -> Iterator[Arrays]:
    """A file's arrays, within the limits; that on values holds only for `fitting`. Damage gets a message."""
    assert form.arrays is not None
    try:
        if form.measure is not None:
            size = form.measure(path)
            require(
                size.bytes <= MAX_BYTES,
                f"{path.name} unpacks past the limit of {MAX_BYTES / 1e9:g} GB for a file that must be read "
                "whole. Save it in parts, or as HDF5.",
            )
            check_size(path.name, cells=size.values if fitting else 0)
        with form.arrays(path, options) as arrays:
            yield arrays
    except UserError:
        raise
    except Exception as error:  # the libraries report damage with a dozen classes
        cause = getattr(error, "error_string", str(error))  # soundfile's, without the file object
        raise UserError(
            f"Cannot read {path.name} as {form.name.upper()} ({shorten(cause, 150)}). "
            "Check that it is whole, or set dataset.format."
        ) from error


def _signed(start: bytes, among: Sequence[Format]) -> Format | None:
    return next((form for form in among if form.signature and re.match(form.signature, start)), None)


def _zipped(path: Path) -> Format:
    """Workbooks and NPZ files are zip archives too."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "[Content_Types].xml" in names or "mimetype" in names:
        return named("excel")
    return named("npz") if all(name.endswith(".npy") for name in names) else ZIP
