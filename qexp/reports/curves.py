"""Loss and ROC curves with their spread over runs, a panel for each family of models."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from qexp.arrays import Floats
from qexp.reports import plots
from qexp.reports.blocks import Figure
from qexp.reports.captions import sample_note, subject
from qexp.reports.cells import Cell
from qexp.reports.naming import grouped
from qexp.reports.plots import Line, Panel

_FAMILIES, _LINES, _POINTS = 5, 8, 100


def family(cell: Cell) -> str:
    """Models whose names differ only in a final number, such as the latent size, are a family."""
    if cell.summary.task != "anomaly":
        return "classifiers"
    numbered = re.fullmatch(r"(\D+)\d+", cell.model)
    return numbered[1] if numbered else "other anomaly models"


def curve_figures(board: Sequence[Cell]) -> list[Figure]:
    """The loss figure and the ROC figure of the cells that have such curves."""
    first, figures = board[0], []
    band = "Bands are one standard deviation over seeds"
    raw, scaled, roc = [], [], []
    for name, cells in list(grouped(board, family).items())[:_FAMILIES]:
        losses = {cell.name(): curves for cell in cells[:_LINES] if (curves := _losses(cell)) is not None}
        if losses:
            lines = [_line(model, curves) for model, curves in losses.items()]
            raw.append(Panel([name], "Step", "Loss", lines, shares=False))
            lines = [
                _line(model, curves / np.maximum(curves[:, :1], 1e-300)) for model, curves in losses.items()
            ]
            scaled.append(Panel([], "Step", "Loss over first loss", lines, shares=False))
        lines = [
            _line(cell.name(), np.array(rates), np.linspace(0, 1, len(rates[0])))
            for cell in cells[:_LINES]
            if (rates := [run.curves.true_positive_rate for run in cell.runs if run.curves])
        ]
        if lines:
            diagonal = Line("", [0, 1], [0, 1])
            roc.append(Panel([name], "False-positive rate", "True-positive rate", lines, chance=diagonal))
    if raw:
        draw = partial(plots.keyed_lines, [raw, scaled], leaking=first.leaking)
        note = f"Raw above, normalised below. A step is an epoch or an evaluation. {band} (one seed: folds)."
        figures.append(Figure(f"{subject(first)}: training loss", draw, note, first.leaking))
    if roc:
        draw = partial(plots.keyed_lines, [roc], leaking=first.leaking)
        figures.append(
            Figure(f"{subject(first)}: mean ROC curves", draw, f"{band}. {sample_note(first)}", first.leaking)
        )
    return figures


def _losses(cell: Cell) -> Floats | None:
    """(runs, steps), or with one run (folds, steps). A fit that ended early keeps its last loss."""
    runs = [folds for run in cell.runs if (folds := [losses for losses in run.losses if losses])]
    if not runs:
        return None
    steps = max(len(losses) for folds in runs for losses in folds)
    padded = [np.array([losses + losses[-1:] * (steps - len(losses)) for losses in folds]) for folds in runs]
    return padded[0] if len(padded) == 1 else np.array([folds.mean(axis=0) for folds in padded])


def _line(name: str, curves: Floats, x: Floats | None = None) -> Line:
    """The mean of (repeats, points) curves, with a band of one standard deviation."""
    keep = np.unique(np.linspace(0, curves.shape[1] - 1, _POINTS + 1).round().astype(int))
    mean = curves[:, keep].mean(axis=0)
    spread = curves[:, keep].std(axis=0, ddof=1) if len(curves) > 1 else 0
    return Line(name, keep + 1.0 if x is None else x[keep], mean, mean - spread, mean + spread)
