"""Tells a file's format by how it starts, since names mislead."""

import io
import re
import zipfile
from pathlib import Path

from qexp.data.tabular.delimited import DECOMPRESSORS, open_bytes
from qexp.errors import UserError, require

_REMARKS, _VALUE = rb"((#|//|```)[^\n]*\n)*\s*", rb'([-\d"]|null|true|false|NaN|Infinity)'
_READ = {
    rb"PAR1(?![\w,;|\t])": "parquet",
    rb"\xd0\xcf\x11\xe0": "excel",
    rb"PK\x03\x04": "zip",
    rb"MATLAB \d\.\d MAT-file": "mat",
    rb"(?s)[\0-\x34]\0\0\0.{8}[\0\1]\0\0\0[^\0]\0\0\0[A-Za-z]": "mat",  # version 4 starts with a matrix
    rb"(?s)\0\0(\x03[\xe8-\xff]|\x04[\0-\x1c]).{8}\0\0\0[\0\1]\0\0\0[^\0][A-Za-z]": "mat",  # big-endian
    rb"\x93NUMPY": "npy",
    rb"\x89HDF\r\n": "hdf5",
    _REMARKS + rb'(\[\s*)?\{\s*"[^"\n]*"\s*:': "json",
    _REMARKS + rb"\[\s*\[\s*" + _VALUE: "json",
    _REMARKS + rb"\[\s*" + _VALUE + rb"[^\[\]]*+(\]\s*(\Z|[\r\n]\[)|\Z)": "json",  # a list, or one a line
}
_RECORDINGS, _EXPORT = "dataset=recordings reads it", "Export it as CSV or Parquet"
_NOT_READ = {
    rb"TDSm": ("a TDMS recording", _RECORDINGS),
    rb"LabVIEW Measurement": ("a LabVIEW measurement file", _RECORDINGS),
    rb"(RIF[FX]|RF64)....WAVE|fLaC": ("a sound file", _RECORDINGS),
    rb"(?i:(\s*[#%][^\n]*\n)*\s*@problemName)": ("a .ts file of series", "dataset=series reads it"),
    rb"\x89PNG|\xff\xd8\xff|II\*\0|MM\0\*": ("a picture", "dataset=images reads a folder of them"),
    rb"SQLite format 3": ("an SQLite database", _EXPORT),
    rb"ARROW1\0|FEA1\0": ("an Arrow or Feather file", _EXPORT),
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


def detect(path: Path) -> str:
    """One of `FORMATS`.

    Raises:
        UserError: If the file is in a known format that holds no table, or that is not read.
    """
    with open_bytes(path) as file:
        compressed = not isinstance(file, io.BufferedReader)
        start = file.read(200_000).removeprefix(b"\xef\xbb\xbf")
    for signature, (what, remedy) in _NOT_READ.items():
        if re.match(signature, start, re.DOTALL):
            raise UserError(f"{path.name} is {what}, which is not read as a table. {remedy}.")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16, as PowerShell writes
        start = start[2:].replace(b"\0", b"")
    found = _signed(start)
    require(
        found in (None, "json") or not compressed,
        f"{path.name} is a compressed {found} file, and only text is read that way. Unpack it first.",
    )
    if found == "zip":
        return _zipped(path)
    if found:
        return found
    declared = b"@" in start and re.search(rb"(?im)^[ \t]*@attribute\s", start.replace(b"\0", b""))
    return "arff" if declared else "csv"


def is_text(path: Path) -> bool:
    """Whether the file starts as neither a compressed one nor one in a binary format that is read."""
    with path.open("rb") as file:
        start = file.read(100)
    return start[:3] not in DECOMPRESSORS and _signed(start) in (None, "json")


def _signed(start: bytes) -> str | None:
    return next((name for signature, name in _READ.items() if re.match(signature, start)), None)


def _zipped(path: Path) -> str:
    """Workbooks and NPZ files are zip archives too."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if "[Content_Types].xml" in names or "mimetype" in names:
        return "excel"
    return "npz" if all(name.endswith(".npy") for name in names) else "zip"
