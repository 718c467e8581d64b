"""The figures that are logged with every run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.evaluation.summary import Curves, Estimate, Summary
from qexp.evaluation.verdict.contenders import Contender, reference_name
from qexp.reports.canvas import png, styled
from qexp.reports.lines import Line, Panel, panel_grid
from qexp.reports.matrices import confusion_grid
from qexp.reports.style import HEADINGS, NOISE_PLACES
from qexp.spreadsheet import inert_table


def figures(summary: Summary, placement: str | None = None) -> dict[str, bytes]:
    """The files, by name, of those figures that the run defines.

    Args:
        summary: The run's result.
        placement: Where its noise acts, `readout` or `gate`, for the noise figure's title.
    """
    files, panels = {}, {}
    if summary.curves:
        panels = {"roc_curve.png": roc_panel(summary), "pr_curve.png": pr_panel(summary)}
    if summary.noise:
        panels["noise.png"], files["noise.csv"] = _noise_panel(summary, placement), _noise_table(summary)
    with styled():
        if summary.model.confusion:
            matrix = (["Confusion matrix of the test rows"], np.array(summary.model.confusion))
            figure = confusion_grid([matrix], summary.classes, columns=1, leaking=summary.leaking)
            files["confusion_matrix.png"] = png(figure)
        for name, panel in panels.items():
            files[name] = png(panel_grid([panel], leaking=summary.leaking))
    return files


def roc_line(name: str, runs: Sequence[Curves]) -> Line:
    """The mean ROC curve of some runs, with its 95 % band."""
    line = _mean_line(name, [(run.true_positive_rate, run.true_positive_band) for run in runs])
    return line if not line.y[0] else _from_the_origin(line)


def roc_panel(summary: Summary) -> Panel:
    """One run's ROC curve, beside its best classical reference."""
    assert summary.curves is not None
    baselines = [roc_line(reference_name(name), [own]) for name, own in summary.reference_curves.items()]
    return Panel(
        _title("ROC curve", summary.model.metrics.get("roc_auc")),
        "False-positive rate",
        "True-positive rate",
        [roc_line("the model", [summary.curves])],
        baseline=next(iter(baselines), None),
        chance=Line("random flagging", [0, 1], [0, 1]),
    )


def pr_panel(summary: Summary) -> Panel:
    """One run's precision-recall curve, beside its best classical reference."""
    assert summary.curves is not None
    counts = np.sum(summary.model.confusion, axis=1)
    share = 1 / len(counts) if len(counts) > 2 else counts[-1] / counts.sum()
    baselines = [
        _mean_line(reference_name(name), [(own.precision, own.precision_band)])
        for name, own in summary.reference_curves.items()
    ]
    return Panel(
        _title("PR curve", summary.model.metrics.get("pr_auc")),
        "Recall",
        "Precision",
        [_mean_line("the model", [(summary.curves.precision, summary.curves.precision_band)])],
        baseline=next(iter(baselines), None),
        chance=Line("random flagging", [0, 1], [share, share]),
    )


def _title(name: str, area: Estimate | None) -> list[str]:
    if area is not None:
        name += f": mean area {area.mean:.3f} ({area.low:.2f} to {area.high:.2f})"
    return [name, "Bands are 95 % intervals"]


def _mean_line(name: str, runs: Sequence[tuple[list[float], list[list[float]]]]) -> Line:
    """From each run's values and its (low, high) band, which a run of an earlier release lacks."""
    values = np.mean([own for own, _ in runs], axis=0)
    line = Line(name, np.linspace(0, 1, len(values)), values)
    if not all(band for _, band in runs):
        return line
    low, high = np.mean([band for _, band in runs], axis=0)
    return replace(line, low=low, high=high)


def _from_the_origin(line: Line) -> Line:
    low, high = (None if end is None else np.append(0, end) for end in (line.low, line.high))
    return Line(line.series, np.append(0, line.x), np.append(0, line.y), low, high)


def _noise_panel(summary: Summary, placement: str | None) -> Panel:
    metric = "f1" if "f1" in summary.model.metrics else "false_alarm_rate"
    curves: dict[str, dict[float, Estimate]] = {}
    for point in sorted(summary.noise, key=lambda point: point.strength):
        if metric in point.metrics:
            curves.setdefault(point.channel, {})[point.strength] = point.metrics[metric]

    def line(name: str, curve: dict[float, Estimate]) -> Line:
        ends = np.transpose([(estimate.mean, estimate.low, estimate.high) for estimate in curve.values()])
        return Line(name, list(curve), *ends)

    strengths, baseline = [point.strength for point in summary.noise], None
    if metric == "f1" and (best := Contender.of(summary).baseline(metric)):
        level = best.cards[0].metrics[metric]
        baseline = line(best.called(), dict.fromkeys([min(strengths), max(strengths)], level))
    title = f"{HEADINGS[metric]} under noise {NOISE_PLACES.get(placement or '', '')}".strip()
    lines = [line(channel, curve) for channel, curve in curves.items()]
    return Panel([title, "with 95 % intervals"], "Noise strength", HEADINGS[metric], lines, baseline=baseline)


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
