"""The QSVM-RQNN paper's Tables III to VI and VIII: published, under its protocol, and without leakage."""

from collections.abc import Mapping, Sequence

from qexp.evaluation.scores.values import Change
from qexp.grouping import grouped
from qexp.reports import published
from qexp.reports.blocks import MISSING, Leaking, ReportTable, Section, Value
from qexp.reports.cells import Cell, contrasts, families
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS

_METRICS = ("accuracy", "precision", "recall", "f1")
_GAINS = ("F1 gain", "Recall gain", "FN cut", "F1 / weight", "F1 / qubit")
_SOURCE = Leaking(published.SOURCE)
_STAGES = {"none": "before QSMOTE", "qsmote": "after QSMOTE"}


def section(study: Study) -> Section:
    """Our scores beside the published ones, wherever the paper has the model and the data set."""
    result = Section(
        "Beside the paper",
        "The values published in “QSVM-RQNN: Low-Qubit Recurrent Quantum Similarity Learning for "
        "Condition Monitoring and Fault Classification”, beside ours. The paper evidently resampled before "
        "it split, and chose on its test rows. Always answering “fault” scores F1 0.667 on a balanced set.",
    )
    cells = [
        cell for cell in study.clean if cell.model in published.MODELS and published.comparable(cell.params)
    ]
    for data, group in grouped(cells, lambda cell: cell.data).items():
        dataset = published.dataset_of(group[0].params)
        if dataset not in published.DATASETS:
            continue
        for resampling, stage in _STAGES.items():
            if staged := [cell for cell in group if cell.params.get("resampling") == resampling]:
                result.blocks.append(_scores(f"{data} {stage}", dataset, resampling, staged))
        if pairs := {a: b for a, b in contrasts(group, "resampling", "none") if _has_gains(a)}:
            result.blocks.append(_gains(f"{data}: gains from QSMOTE, and efficiency", dataset, pairs))
    return result


def _has_gains(cell: Cell) -> bool:
    return cell.params["resampling"] == "qsmote" and "qubits" in cell.summary.resources


def _side_by_side(
    title: str,
    names: Sequence[str],
    ours: Mapping[Cell, Sequence[Value]],
    theirs: Mapping[str, Sequence[Value]],
    note: str,
    *,
    folded: bool,
) -> ReportTable:
    """A row for each model: the published values, then ours under each protocol, the leaking ones first."""
    protocols = list(dict.fromkeys(cell.protocol for cell in sorted(ours, key=lambda cell: not cell.leaking)))
    blank: list[Value] = [None] * len(names)
    rows = []
    for family in families(ours, "protocol"):
        values = {cell.protocol: ours[cell] for cell in family}
        row: list[Value] = [family[0].name("resampling", "model.timesteps", "model.layers")]
        row += theirs[family[0].model]
        for protocol in protocols:
            row += values.get(protocol, [MISSING, *blank[1:]])
        rows.append(row)
    groups = [_SOURCE, *(type(protocol)(f"Ours: {protocol}") for protocol in protocols)]
    return ReportTable(
        title, ["Model", *((group, name) for group in groups for name in names)], rows, note, folded=folded
    )


def _scores(title: str, dataset: str, resampling: str, cells: Sequence[Cell]) -> ReportTable:
    ours = {cell: [cell.encoding, *map(cell.mean, _METRICS)] for cell in cells}
    rows = {model: published.COMPARISON[dataset, model, resampling] for model in published.MODELS}
    theirs: dict[str, list[Value]] = {
        model: [row["encoding"], *(float(row[metric]) for metric in _METRICS)] for model, row in rows.items()
    }
    number = ("III", "IV", "V", "VI")[published.DATASETS.index(dataset)]
    note = f"The paper's Table {number}. {published.CWRU_NOTE if dataset == 'cwru' else ''}".strip()
    folded = resampling == "none" and len(cells) > 6
    return _side_by_side(
        title, ["Encoding", *(HEADINGS[name] for name in _METRICS)], ours, theirs, note, folded=folded
    )


def _gains(title: str, dataset: str, pairs: Mapping[Cell, Cell]) -> ReportTable:
    def gains(before: Sequence[float], after: Sequence[float], circuit: Mapping) -> list[Value]:
        f1, recall = (Change(new - old) for old, new in zip(before, after, strict=True))
        sizes = int(circuit.get("weights", 0)), int(circuit["qubits"])
        return [f1, recall, recall, *(after[0] / size if size else None for size in sizes)]

    def ours(cell: Cell) -> list[float]:
        return [cell.scores[metric].mean for metric in ("f1", "recall")]

    def theirs(model: str, resampling: str) -> list[float]:
        return [
            float(published.COMPARISON[dataset, model, resampling][metric]) for metric in ("f1", "recall")
        ]

    return _side_by_side(
        title,
        _GAINS,
        {after: gains(ours(before), ours(after), after.summary.resources) for after, before in pairs.items()},
        {m: gains(theirs(m, "none"), theirs(m, "qsmote"), published.CIRCUITS[m,]) for m in published.MODELS},
        "The paper's Table VIII. FN cut, the fall in the share of faults missed, equals the gain in recall.",
        folded=True,
    )
