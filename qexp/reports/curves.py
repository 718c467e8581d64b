"""Loss and ROC curves with their spread over runs, a panel for each family of models."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from qexp.arrays import Floats
from qexp.evaluation.verdict.contenders import best_of
from qexp.grouping import grouped
from qexp.reports import plots
from qexp.reports.blocks import Figure
from qexp.reports.captions import sample_note, subject
from qexp.reports.cells import Cell
from qexp.reports.lines import Line, Panel
from qexp.reports.run_figures import roc_line

_FAMILIES, _LINES, _ROC_LINES, _POINTS = 5, 8, 4, 100


def family(cell: Cell) -> str:
    """Models whose names differ only in a final number, such as the latent size, are a family."""
    if cell.summary.task != "anomaly":
        return "classifiers"
    numbered = re.fullmatch(r"(\D+)\d+", cell.model)
    return numbered[1] if numbered else "other anomaly models"


def loss_figures(board: Sequence[Cell]) -> list[Figure]:
    """The figure of the training losses, if any cell has them."""
    first, raw, scaled = board[0], [], []
    for name, cells in list(grouped(board, family).items())[:_FAMILIES]:
        losses = {cell.name(): curves for cell in cells[:_LINES] if (curves := _losses(cell)) is not None}
        if losses:
            lines = [_line(model, curves) for model, curves in losses.items()]
            raw.append(Panel([name], "Step", "Loss", lines, shares=False))
            lines = [
                _line(model, curves / np.maximum(curves[:, :1], 1e-300)) for model, curves in losses.items()
            ]
            scaled.append(Panel([], "Step", "Loss over first loss", lines, shares=False))
    if not raw:
        return []
    draw = partial(plots.keyed_lines, [raw, scaled], leaking=first.leaking)
    note = (
        "Raw above, normalised below. A step is an epoch or an evaluation. Bands are one standard deviation "
        "over seeds or, with one seed, over folds."
    )
    return [Figure(f"{subject(first)}: training loss", draw, note, first.leaking)]


def roc_figures(board: Sequence[Cell]) -> list[Figure]:
    """The figure of the mean ROC curves, if any cell has them. A family shows its highest."""
    first, panels = board[0], []
    scored = [cell for cell in board if "roc_auc" in cell.scores and all(run.curves for run in cell.runs)]
    for name, cells in list(grouped(scored, family).items())[:_FAMILIES]:
        highest = sorted(cells, key=lambda cell: -cell.scores["roc_auc"].mean)[:_ROC_LINES]
        lines = [roc_line(cell.name(), [run.curves for run in cell.runs if run.curves]) for cell in highest]
        chance = Line("random flagging", [0, 1], [0, 1])
        axes = "False-positive rate", "True-positive rate"
        panels.append(Panel([name], *axes, lines, baseline=_roc_baseline(cells), chance=chance))
    if not panels:
        return []
    draw = partial(plots.keyed_lines, [panels], leaking=first.leaking)
    note = f"Up to {_ROC_LINES} models of each family. Bands are 95 % intervals. {sample_note(first)}"
    return [Figure(f"{subject(first)}: mean ROC curves", draw, note, first.leaking)]


def _roc_baseline(cells: Sequence[Cell]) -> Line | None:
    best = best_of(filter(None, (cell.baseline("roc_auc") for cell in cells)), "roc_auc")
    if best is None:
        return None
    # A run keeps the curve of its own best reference, which need not be the best over all seeds.
    curves = [run.reference_curves[best.model] for run in best.runs if best.model in run.reference_curves]
    return roc_line(best.name(), curves) if curves else None


def _losses(cell: Cell) -> Floats | None:
    """(runs, steps), or with one run (folds, steps). A fit that ended early keeps its last loss."""
    runs = [folds for run in cell.runs if (folds := [losses for losses in run.losses if losses])]
    if not runs:
        return None
    steps = max(len(losses) for folds in runs for losses in folds)
    padded = [np.array([losses + losses[-1:] * (steps - len(losses)) for losses in folds]) for folds in runs]
    return padded[0] if len(padded) == 1 else np.array([folds.mean(axis=0) for folds in padded])


def _line(name: str, curves: Floats) -> Line:
    """The mean of (repeats, points) curves, with a band of one standard deviation."""
    keep = np.unique(np.linspace(0, curves.shape[1] - 1, _POINTS + 1).round().astype(int))
    mean = curves[:, keep].mean(axis=0)
    spread = curves[:, keep].std(axis=0, ddof=1) if len(curves) > 1 else 0
    return Line(name, keep + 1.0, mean, mean - spread, mean + spread)
