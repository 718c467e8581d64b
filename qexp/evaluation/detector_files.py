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
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import qasm3, qpy
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.architectures import Blueprint
from qexp.errors import UserError, require
from qexp.evaluation.detector import Detector
from qexp.learning import dense, kernel  # noqa: F401  (they register what they store)
from qexp.storable import Storable

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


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
                qpy.dump(value, buffer := io.BytesIO())
                return attach("qpy", buffer.getvalue())
            case Storable() if is_dataclass(value):
                stored = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
                return {"class": value.stored_name(), "fields": stored}
        return attach("skops", _dump_estimator(value))

    files["detector.json"] = json.dumps(encode(detector)).encode()
    np.savez(buffer := io.BytesIO(), *arrays, allow_pickle=False)
    files["arrays.npz"] = buffer.getvalue()
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {"format_version": FORMAT_VERSION, "sha256": checksums}
    return files | {MANIFEST: json.dumps(manifest, indent=1).encode()}


def load_detector(folder: Path | str) -> Detector:
    """Open a folder that `qexp export` wrote."""
    files = _verified(Path(folder))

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
                from skops.io import loads

                return loads(files[name], trusted=_TRUSTED)
            case {"class": name, "fields": stored}:
                require(name in Storable.registry, f"it needs the class {name}, which is not imported")
                return Storable.registry[name](**{key: decode(item) for key, item in stored.items()})
        return value

    try:
        arrays = np.load(io.BytesIO(files["arrays.npz"]), allow_pickle=False)
        detector = decode(json.loads(files["detector.json"]))
        require(isinstance(detector, Detector), "it holds something else")
    except Exception as error:  # each of these libraries fails in its own way on a file it does not accept
        raise UserError(f"The detector in {folder} cannot be opened: {error}.") from error
    return detector


def circuits_as_qasm(detector: Detector) -> dict[str, bytes]:
    """Each trained circuit as OpenQASM 3, with its weights filled in and its angles as inputs."""
    members = [member for member in detector.scorer.networks() if isinstance(member.network, Blueprint)]
    texts = {}
    for number, member in enumerate(members):
        assert isinstance(member.network, Blueprint)
        weights = dict(zip(member.network.weights, member.weights, strict=False))
        circuit = member.network.circuit.assign_parameters(weights, strict=False)
        texts["circuit.qasm" if len(members) == 1 else f"circuit-{number}.qasm"] = qasm3.dumps(
            circuit
        ).encode()
    return texts


def _verified(folder: Path) -> dict[str, bytes]:
    require(
        (folder / MANIFEST).is_file(),
        f"{folder} is no detector: it has no {MANIFEST}. Make one with qexp export.",
    )
    damaged = f"The detector in {folder} is damaged: {{}}. Export it again."
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version, checksums = int(manifest["format_version"]), dict(manifest["sha256"])
    except (ValueError, KeyError, TypeError):
        raise UserError(damaged.replace("{}", f"{MANIFEST} is unreadable")) from None
    require(
        version <= FORMAT_VERSION,
        f"The detector in {folder} has format version {version}, which is newer than this qexp: upgrade it.",
    )
    files = {path.name: path.read_bytes() for path in folder.iterdir() if path.name in checksums}
    for name, checksum in checksums.items():
        require(name in files, damaged.replace("{}", f"{name} is missing"))
        require(
            hashlib.sha256(files[name]).hexdigest() == checksum, damaged.replace("{}", f"{name} has changed")
        )
    return files


# Plain data inside the built-in baselines, beyond what skops trusts by itself.
_TRUSTED = ["sklearn.tree._tree.Tree"]


def _dump_estimator(estimator: Any) -> bytes:
    from skops.io import dumps, get_untrusted_types
    from skops.io.exceptions import UnsupportedTypeException

    try:
        content = dumps(estimator)
    except (UnsupportedTypeException, TypeError) as error:
        raise UserError(f"No detector was saved: {error}") from error
    foreign = sorted(set(get_untrusted_types(data=content)) - set(_TRUSTED))
    require(not foreign, f"No detector was saved: opening it would run the code of {', '.join(foreign)}.")
    return content
