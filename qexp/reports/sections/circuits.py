"""The size of each circuit, beside the QSVM-RQNN paper's Table VII."""

from qexp.grouping import grouped
from qexp.reports import published
from qexp.reports.blocks import ReportTable, Section, Value
from qexp.reports.cells import Cell
from qexp.reports.study import Study
from qexp.wording import listing

_COUNTS = {
    "qubits": "Qubits",
    "weights": "Weights",
    "entanglers": "Entanglers",
    "depth": "Depth",
    "classical_parameters": "Classical parameters",
    "landmarks": "Landmarks",
    "circuits_per_row": "Circuits for each row",
    "transpiled_depth": "Depth on device",
    "transpiled_two_qubit_gates": "Two-qubit gates on device",
}
_STATED = ("qubits", "weights", "entanglers")


def section(study: Study) -> Section:
    """A row for each different circuit."""
    cells = [cell for cell in study.clean if cell.quantum and cell.summary.resources]
    cells = [cell for cell in cells if cell.control in ("none", "no_entanglement")]
    counted = [key for key in _COUNTS if any(key in cell.summary.resources for cell in cells)]
    stated = _STATED if any(map(_published, cells)) else ()

    def circuit(cell: Cell) -> tuple:
        others = [key for key in cell.shown if not key.startswith(("model.", "control", "engine.device"))]
        return cell.name(*others), *map(cell.summary.resources.get, counted)

    rows: list[list[Value]] = []
    for (name, *ours), alike in grouped(cells, circuit).items():
        row = next(filter(None, map(_published, alike)), None)
        theirs = [int(row[key]) if row else None for key in stated]
        rows.append([name, listing((cell.data for cell in alike), 2), *ours, *theirs])
    counts = [("Ours" if stated else "", _COUNTS[key]) for key in counted]
    counts += [("Published in Table VII", _COUNTS[key]) for key in stated]
    table = ReportTable("Size of each circuit", ["Model", "Data", *counts], rows, folded=len(rows) > 15)
    return Section("Circuits", "Counted from the circuits that ran.", [table] if rows else [])


def _published(cell: Cell) -> dict[str, str] | None:
    same = published.comparable(cell.params) and len(cell.summary.classes) <= 2
    return published.CIRCUITS.get((cell.model,)) if same else None
