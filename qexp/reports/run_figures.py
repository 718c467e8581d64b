"""The figures that are logged with every run."""

from itertools import cycle

import numpy as np
import pandas as pd

from qexp.evaluation.summary import Curves, Summary
from qexp.reports.raster import Chart, heat_map
from qexp.reports.style import COLOURS, METRICS, MUTED, READOUT_NOTE
from qexp.spreadsheet import inert_table


def figures(summary: Summary, placement: str | None = None) -> dict[str, bytes]:
    """The files, by name, of those figures that the run defines.

    Args:
        summary: The run's result.
        placement: Where its noise acts, `readout` or `gate`, for the noise figure's title and note.
    """
    files = {}
    if confusion := summary.model.confusion:
        # Unlabelled data names one class, and its rows are still either passed or flagged.
        classes = [*summary.classes, "flagged"][: len(confusion)]
        picture = heat_map("Confusion matrix of the test rows", confusion, classes, leaking=summary.leaking)
        files["confusion_matrix.png"] = picture.png()
    if summary.curves:
        files |= _curves(summary, summary.curves)
    if summary.noise:
        files |= {"noise.png": _noise_figure(summary, placement), "noise.csv": _noise_table(summary)}
    return files


def _curves(summary: Summary, curves: Curves) -> dict[str, bytes]:
    def chart(title: str, metric: str, labels: tuple[str, str], chance: list[float]) -> Chart:
        if area := summary.model.metrics.get(metric):
            title += f": mean area {area.mean:.3f} ({area.low:.3f} to {area.high:.3f})"
        chart = Chart(title, labels, leaking=summary.leaking)
        chart.line([0, 1], chance, MUTED, width=1)
        chart.note(f"Mean over {'classes and ' if multiclass else ''}folds. Grey: random flagging.")
        return chart

    multiclass = len(summary.classes) > 2
    counts = np.sum(summary.model.confusion, axis=1)
    share = 1 / len(counts) if multiclass else counts[-1] / counts.sum()
    roc = chart("ROC curve", "roc_auc", ("False-positive rate", "True-positive rate"), [0, 1])
    rates = curves.true_positive_rate
    roc.line([0, *np.linspace(0, 1, len(rates))], [0, *rates], COLOURS[0])
    pr = chart("PR curve", "pr_auc", ("Recall", "Precision"), [share, share])
    pr.line(np.linspace(0, 1, len(curves.precision)), curves.precision, COLOURS[0])
    return {"roc_curve.png": roc.png(), "pr_curve.png": pr.png()}


def _noise_figure(summary: Summary, placement: str | None) -> bytes:
    metric = "f1" if "f1" in summary.model.metrics else "false_alarm_rate"
    lines: dict[str, list[tuple[float, float]]] = {}
    for point in summary.noise:
        if metric in point.metrics:
            lines.setdefault(point.channel, []).append((point.strength, point.metrics[metric].mean))
    where = {"readout": " before read-out", "gate": " after every gate"}.get(placement or "", "")
    chart = Chart(
        f"{METRICS[metric]} under noise{where}",
        ("Noise strength", METRICS[metric]),
        leaking=summary.leaking,
        right=max(point.strength for point in summary.noise) or 1,
        legend=True,
    )
    # Each line is thinner than the one before, so that lines which coincide all stay visible.
    widths = np.linspace(min(1 + len(lines), 6), 1.5, len(lines))
    for (channel, points), colour, width in zip(lines.items(), cycle(COLOURS), widths):
        strengths, values = np.transpose(sorted(points))
        chart.line(strengths, values, colour, width=width, name=channel)
    if placement == "readout":
        chart.note(READOUT_NOTE)
    return chart.png()


def _noise_table(summary: Summary) -> bytes:
    rows = [
        {"channel": point.channel, "strength": point.strength, "leaking": summary.leaking}
        | {
            name + suffix: value
            for name, estimate in point.metrics.items()
            for suffix, value in (("", estimate.mean), ("_low", estimate.low), ("_high", estimate.high))
        }
        for point in summary.noise
    ]
    return inert_table(pd.DataFrame(rows)).to_csv(index=False).encode()
