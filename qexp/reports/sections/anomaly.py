"""Anomaly models: what training adds, and the scores at each percentile threshold."""

from collections.abc import Sequence
from functools import partial

from qexp.evaluation.verdict.contenders import who
from qexp.grouping import grouped
from qexp.reports import plots, published
from qexp.reports.blocks import Figure, Finding, ReportTable, Section, Value
from qexp.reports.captions import UNPAIRED_NOTE, positive_share, sample_note, subject
from qexp.reports.cells import Cell, boards, trusted
from qexp.reports.curves import family, loss_figures, roc_figures
from qexp.reports.effects import effects
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS

_METRICS = ("accuracy", "precision", "recall", "f1", "false_alarm_rate")
_PLAIN = {"untrained": "its untrained self", "mean_square": "the plain score mean(x²)"}


def section(study: Study) -> Section:
    """The figures and tables of the autoencoder paper, for each data set with an anomaly model."""
    result = Section(
        "Anomaly detection",
        "Anomaly models train on normal rows alone, and flag rows whose score passes a percentile of normal "
        "rows' scores, as in “Quantum Convolutional Autoencoders for Reconstruction-Based Anomaly "
        "Detection”.",
    )
    sound = set(trusted(study.clean))
    for board in boards(cell for cell in study.clean if cell.control == "none"):
        if cells := [cell for cell in board if cell.summary.task == "anomaly"]:
            result.blocks.extend(loss_figures(board) + roc_figures(board))
            _training(cells, result, tell=board[0] in sound)
            if cells := [cell for cell in cells if cell.summary.percentiles]:
                result.blocks.extend([_matrices(cells), _percentiles(cells)])
    return result


def _levels(cell: Cell) -> dict[int, Cell]:
    return cell.views(lambda run: run.percentiles)


def _training(cells: Sequence[Cell], result: Section, *, tell: bool) -> None:
    cells = [cell for cell in cells if "roc_auc" in cell.scores and cell.references.get("untrained")]
    if not cells:
        return
    rows: list[list[Value]] = [[cell.name(), cell.scores["roc_auc"]] for cell in cells]
    sentences, paired = [], True
    for name, words in _PLAIN.items():
        pairs = [(cell.name(), cell, plain) for cell in cells if (plain := cell.references.get(name))]
        found = {effect.cell: effect for effect in effects(pairs, "roc_auc")}
        for row, effect in zip(rows, map(found.get, cells), strict=True):
            test = effect and effect.difference
            row += (
                [effect.base.scores["roc_auc"], test.change, test.p, test.verdict]
                if effect and test
                else [None] * 4
            )
        better = [cell for cell, effect in found.items() if effect.difference.sign > 0]
        rest = [cell for cell, effect in found.items() if effect.difference.sign <= 0]
        paired &= all(effect.difference.paired for effect in found.values())
        if name == "untrained":
            if better:
                sentences.append(f"Training raises ROC AUC for {who(better, cells)}.")
            if rest:
                sentences.append(f"Training adds nothing measurable for {who(rest, cells)}.")
        elif found:
            sentences.append(f"Beat {words}: {who(better, cells)}.")
    first = cells[0]
    parts = ("ROC AUC", "Change", "Holm p", "Verdict")
    columns: list = [
        "Model",
        "ROC AUC",
        *((f"Against {words}", part) for words in _PLAIN.values() for part in parts),
    ]
    note = f"{sample_note(first)} {'' if paired else UNPAIRED_NOTE}".strip()
    result.blocks.append(
        ReportTable(f"{subject(first)}: what training adds", columns, rows, note, first.leaking)
    )
    if tell:
        result.findings.append(Finding(f"{subject(first)}, training", sentences, first.leaking))


def _matrices(cells: Sequence[Cell]) -> Figure:
    leaders = [
        max(own, key=lambda cell: cell.mean("roc_auc") or 0) for own in grouped(cells, family).values()
    ]
    panels = [
        ([cell.name(), f"{level}th percentile"], view)
        for cell in leaders[:4]
        for level, view in _levels(cell).items()
    ]
    note = f"The highest ROC AUC of each family; test rows, as a mean over seeds. {sample_note(cells[0])}"
    draw = partial(plots.matrices, panels, columns=3)
    return Figure(f"{subject(cells[0])}: confusion matrices", draw, note, cells[0].leaking)


def _percentiles(cells: Sequence[Cell]) -> ReportTable:
    first = cells[0]
    metrics = [metric for metric in _METRICS if metric in first.scores]
    kepler = first.params["dataset"] in ("kepler", "kepler_570")
    rows: list[list[Value]] = []
    views = [(level, cell, view) for cell in cells for level, view in _levels(cell).items()]
    for level, own in sorted(grouped(views, lambda entry: entry[0]).items()):
        for _, cell, view in own:
            counts, stated = view.confusion, published.AUTOENCODERS.get((cell.model, str(level)))
            found, false = (round(float(part.sum()), 1) for part in (counts[1:, 1:], counts[0, 1:]))
            rows.append([cell.name(), level, *map(view.scores.get, metrics), f"{found:g}", f"{false:g}"])
            if kepler:
                rows[-1].append(float(stated["recall"]) if stated else None)
        guess = _random(positive_share(first), 1 - level / 100)
        rows.append(
            ["random flagging", level, *(guess[metric] for metric in metrics), *[None] * (3 if kepler else 2)]
        )
    columns = [
        "Model",
        "Percentile",
        *(HEADINGS[metric] for metric in metrics),
        "Faults found",
        "Rows wrongly flagged",
    ]
    note = sample_note(first)
    if kepler:
        note += " The published recall is for a model trained on the full Kepler training file."
        columns.append("Published recall")
    title = f"{subject(first)}: scores at each threshold"
    return ReportTable(title, columns, rows, note, first.leaking, folded=len(rows) > 48)


def _random(share: float, rate: float) -> dict[str, float]:
    """What flagging rows at random, at a rate, scores where a share of them are faults."""
    return {
        "accuracy": share * rate + (1 - share) * (1 - rate),
        "precision": share,
        "recall": rate,
        "f1": 2 * share * rate / (share + rate),
        "false_alarm_rate": rate,
    }
