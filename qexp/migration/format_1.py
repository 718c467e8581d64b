"""Turns the parts of a detector in format 1 into those of format 2."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate

from qexp.data.tabular.names import listed
from qexp.errors import unknown
from qexp.learning.conversion import as_arrays
from qexp.migration.stored import Stored

_OF_ROWS = "columns", "ids", "named", "width", "written", "label", "label_file"


def to_format_2(part: Any) -> Any:
    """What format 2 has in place of one part of a detector."""
    match part:
        case QuantumCircuit():
            return _circuit(part)
        case Stored("Classical", fields):
            return fields["estimator"].apply(as_arrays) or part
        case Stored("Detector", fields):
            return _detector(SimpleNamespace(**fields))
    return part


def _circuit(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit as format 1 ran it.

    It ran an evolution gate by its product formula. It read every qubit in order, whatever the circuit's
    layout and final measurements said.
    """
    while evolving := [step.name for step in circuit.data if _evolves(step)]:
        circuit = circuit.decompose(evolving)
    if circuit.layout is None and not circuit.num_clbits:
        return circuit
    return QuantumCircuit(circuit.num_qubits).compose(circuit.remove_final_measurements(inplace=False))


def _evolves(step: CircuitInstruction) -> bool:
    if isinstance(step.operation, PauliEvolutionGate):
        return True
    definition = None if step.is_standard_gate() else getattr(step.operation, "definition", None)
    return definition is not None and any(map(_evolves, definition.data))


def _detector(old: SimpleNamespace) -> Stored:
    """Format 1 fused its steps into one matrix, and kept the inputs that never varied apart from it."""
    projection, constants = old.projection.fields, list(old.constants.values())
    sources, levels = (projection["columns"].fields[name] for name in ("sources", "levels"))
    columns = {"sources": [*sources, *old.constants], "levels": [*levels, *[None] * len(constants)]}
    fill, matrix = projection["fill"], projection["matrix"]
    transform = {
        "columns": Stored("Columns", columns),
        "used": np.arange(len(sources)),
        "preparation": [Stored("Fill", {"values": fill})],
        "reduction": [Stored("Project", {"centre": fill, "matrix": matrix, "offset": projection["offset"]})],
    }
    fields = {
        "reader": _reader(old.reader),
        "features": "cwru_statistics" if old.features == "statistics" else old.features,
        "classes": old.classes,
        "transform": Stored("Preprocessor", transform),
        "scorer": old.scorer,
        "decision": Stored("Decision", {"threshold": old.threshold}),
        "low": np.append(old.low, constants),
        "high": np.append(old.high, constants),
        "typical": np.append(old.typical, constants),
        "influence": np.append(np.linalg.norm(matrix, axis=1), np.zeros(len(constants))),
        "categories": old.categories,
    }
    return Stored("Detector", fields)


def _reader(old: dict[str, Any]) -> Stored:
    """Format 1 held a dictionary of settings in place of a reader."""

    def kept(*names: str) -> dict[str, Any]:
        return {name: old[name] for name in names if name in old}

    match old["kind"]:
        case "table":
            own = {"options": _options(old), "constants": list(old.get("constants", ()))}
            return Stored("TableReader", kept(*_OF_ROWS, "categories") | own)
        case "series":
            own = {"options": _options(old), "any_length": bool(old.get("ragged"))}
            return Stored("SeriesReader", kept(*_OF_ROWS, "normalise", "ragged", "labels") | own)
        case "recordings":
            own = {"options": _options(old.get("options", {}), "dayfirst"), "roles": old.get("columns", {})}
            shared = kept("channels", "window", "step", "rate", "named", "width", "format")
            if old.get("columns", {}).get("clock") and _may_count_days(old.get("rate")):
                shared["rate"] = None
            return Stored("RecordingReader", shared | own)
        case "images":
            return Stored("ImageReader", kept("model"))
    raise unknown("kind of data in the detector", old["kind"], ("table", "series", "recordings", "images"))


def _may_count_days(rate: float | None) -> bool:
    """Format 1 could take a clock's day numbers for seconds. No new file is held to a rate that came so."""
    from qexp.data.recordings.clocks import FASTEST, is_logging_interval
    from qexp.data.tabular.clocks import DAY

    return rate is not None and (rate > FASTEST or is_logging_interval(DAY / rate))


def _options(old: dict[str, Any], *more: str) -> Stored:
    options = {name: old.get(name) for name in ("header", "sheet", "decimal", *more)}
    return Stored("StoredOptions", options | {"gaps": listed(old.get("gaps"))})
