"""A detector as files that hold no code.

`detector.json` is a tree of `Storable` dataclasses, whose arrays are in `arrays.npz`, circuits in QPY
files and scikit-learn estimators in skops files. `manifest.json` has the format version and a
checksum of each.
"""

import hashlib
import io
import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from qiskit import qasm3, qpy
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.circuits.amplitudes import is_amplitude_encoding, storable
from qexp.data.sources.past import MOST_ROWS_BACK
from qexp.detector.detector import Detector
from qexp.errors import UserError, require
from qexp.isolation import IsolatedEstimator, dump_estimator
from qexp.migration import FORMAT
from qexp.migration.detectors import upgraded_detector
from qexp.migration.stored import Stored
from qexp.storable import Storable

MANIFEST = "manifest.json"
# The modules whose classes a detector may hold, beyond those that `Detector` itself imports.
_MODULES = (
    "learning.trees",
    "learning.dense",
    "preprocessing.spectra",
    "data.recordings.reader",
    "data.sources.images",
    "learning.kernels",
)


def to_files(detector: Detector) -> dict[str, bytes]:
    """The content of each file.

    Raises:
        UserError: If the model holds something that could only be stored as code.
    """
    files: dict[str, bytes] = {}
    arrays: list[np.ndarray] = []

    def attach(kind: str, content: bytes) -> dict[str, str]:
        files[name := f"part-{len(files)}.{kind}"] = content
        return {kind: name}

    def encode(value: Any) -> Any:
        match value:
            case None | bool() | int() | float() | str():
                return value
            case np.generic():
                return value.item()
            case list() | tuple():
                return [encode(item) for item in value]
            case Mapping():
                return {"mapping": {key: encode(item) for key, item in value.items()}}
            case np.ndarray():
                arrays.append(value)
                return {"array": f"arr_{len(arrays) - 1}"}
            case Parameter():
                return value.name
            case QuantumCircuit():
                qpy.dump(storable(value), buffer := io.BytesIO())
                return attach("qpy", buffer.getvalue())
            case Storable() if is_dataclass(value):
                stored = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
                return {"class": value.stored_name(), "fields": stored}
        return attach("skops", dump_estimator(value))

    files["detector.json"] = json.dumps(encode(detector)).encode()
    np.savez(buffer := io.BytesIO(), *arrays, allow_pickle=False)
    files["arrays.npz"] = buffer.getvalue()
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {"format_version": FORMAT, "sha256": checksums}
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode()}


def load_detector(folder: Path | str) -> Detector:
    """Open a folder that `qexp export` wrote, in this release or an earlier one.

    Raises:
        UserError: If the detector is damaged, or comes from a newer release.
    """
    version, files = _verified(Path(folder))

    def decode(value: Any) -> Any:
        match value:
            case list():
                return [decode(item) for item in value]
            case {"mapping": items}:
                return {key: decode(item) for key, item in items.items()}
            case {"array": name}:
                return arrays[name]
            case {"qpy": name}:
                return qpy.load(io.BytesIO(files[name]))[0]
            case {"skops": name}:
                return IsolatedEstimator(files[name])
            case {"class": name, "fields": stored}:
                return Stored(name, {key: decode(item) for key, item in stored.items()})
        return value

    try:
        with ZipFile(io.BytesIO(files["arrays.npz"])) as archive:  # we never compress, so none can swell
            swollen = sum(member.file_size for member in archive.infolist()) > len(files["arrays.npz"])
        require(not swollen, "its arrays are compressed")
        arrays = np.load(io.BytesIO(files["arrays.npz"]), allow_pickle=False)
        detector = _built(upgraded_detector(decode(json.loads(files["detector.json"])), version))
        require(isinstance(detector, Detector), "it holds something else")
        _try_out(detector)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # each library fails in its own way, and Qiskit's Rust with no Exception
        raise UserError(f"The detector in {folder} cannot be opened: {error}.") from error
    return detector


def circuits_as_qasm(detector: Detector) -> dict[str, bytes]:
    """Each trained circuit as OpenQASM 3, with its weights filled in and its angles as inputs."""
    circuits = detector.scorer.circuits()
    if any(is_amplitude_encoding(step.operation) for circuit in circuits for step in circuit.data):
        return {}  # OpenQASM has no way to write a state whose amplitudes are inputs
    texts = [qasm3.dumps(circuit).encode() for circuit in circuits]
    if len(texts) == 1:
        return {"circuit.qasm": texts[0]}
    return {f"circuit-{number}.qasm": text for number, text in enumerate(texts)}


def _built(part: Any) -> Any:
    match part:
        case Stored(name, stored):
            return _stored_class(name)(**_built(stored))
        case list():
            return [_built(item) for item in part]
        case dict():
            return {key: _built(item) for key, item in part.items()}
    return part


def _stored_class(name: str) -> type:
    """Only the modules that a detector needs are imported, since some are slow to load."""
    for module in _MODULES:
        if name not in Storable.registry:
            import_module(f"qexp.{module}")
    require(
        name in Storable.registry or "." in name,  # a user's class is stored under its full name
        f"it needs the class {name}, which this version of qexp lacks. Upgrade qexp",
    )
    require(
        name in Storable.registry,
        f"it needs the class {name}, which is not imported. "
        "Name its file with --import FILE.py, or import it in Python first",
    )
    return Storable.registry[name]


def _try_out(detector: Detector) -> None:
    """Score the typical row, so that parts which do not fit together are found before any file is read."""
    columns = len(detector.transform.columns.sources)
    tables = detector.low, detector.high, detector.typical, detector.influence
    require(all(table.shape == (columns,) for table in tables), "its tables do not match its columns")
    whole = isinstance(detector.past_rows, int) and isinstance(detector.decision.persistence, int)
    require(whole and 1 <= detector.decision.persistence <= MOST_ROWS_BACK, "it counts its past rows wrongly")
    scores, classes = detector.decision(*detector.view(detector.typical[None], None))
    detector.drivers(np.array([detector.typical, np.full(columns, np.nan)]))
    threshold = 0 if len(detector.classes) > 2 else detector.threshold
    require(np.isfinite(np.array([*scores[0], threshold])).all(), "it gives scores that are not numbers")
    require(classes[0] < len(detector.classes), "it predicts a class that it cannot name")


def _verified(folder: Path) -> tuple[int, dict[str, bytes]]:
    require(
        (folder / MANIFEST).is_file(),
        f"{folder} is no detector: it has no {MANIFEST}. Make one with qexp export.",
    )
    damaged = f"The detector in {folder} is damaged: {{}}. Export it again."
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version, checksums = int(manifest["format_version"]), dict(manifest["sha256"])
    except (ValueError, KeyError, TypeError, OverflowError):
        raise UserError(damaged.replace("{}", f"{MANIFEST} is unreadable")) from None
    require(
        version <= FORMAT,
        f"The detector in {folder} has format version {version}, which is newer than this qexp: upgrade it.",
    )
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.name in checksums}
    for name, checksum in checksums.items():
        require(name in files, damaged.replace("{}", f"{name} is missing"))
        require(
            hashlib.sha256(files[name]).hexdigest() == checksum, damaged.replace("{}", f"{name} has changed")
        )
    return version, files
