"""The detectors on TSB-AD's series, beside the published figures."""

import numpy as np

from qexp.evaluation.verdict.contenders import NOT_CLASSICAL
from qexp.grouping import grouped
from qexp.reports import published
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.study import Study

Columns = dict[str, dict[str, float]]
"""For each detector, its score on each series."""

_SERIES = [name for (name,) in published.TSB_AD]
_HELD_OUT = _SERIES[2::3]  # the defaults were settled without these


def section(study: Study) -> Section:
    """A table of means, and one with a row for each series."""
    result = Section(
        "Anomalies over time",
        "Each series counts once. The defaults were settled without every third one, so those are the "
        "fairer test.",
    )
    ours = _volumes(study)
    if not ours or not (series := sorted(set.intersection(*map(set, ours.values())))):
        return result
    theirs: Columns = {}
    for (name,), row in published.TSB_AD.items():
        for method, value in row.items():
            if method != "series" and value:
                theirs.setdefault(f"{method} (published)", {})[name] = float(value)
    columns, held_out = ours | theirs, [name for name in series if name in _HELD_OUT]
    note = (
        "Our scores use no later row, and are judged after the training rows. The published ones are not "
        "held to that: they see the whole file, and may place a score before the rows that gave it."
    )
    means: list[list[Value]] = [
        [name, _mean(own, series), _mean(own, held_out)] for name, own in columns.items()
    ]
    heads = ["Detector", f"All ({len(series)})", f"Held out ({len(held_out)})"]
    result.blocks.append(ReportTable("TSB-AD: mean VUS-PR", heads, means, note))
    rows: list[list[Value]] = [[name, *(own.get(name) for own in columns.values())] for name in series]
    result.blocks.append(
        ReportTable("TSB-AD: VUS-PR on each series", ["Series", *columns], rows, folded=True)
    )
    ranked = sorted(((_mean(own, series) or 0.0, name) for name, own in ours.items()), reverse=True)
    said = "; ".join(f"{name} {mean:.3f}" for mean, name in ranked)
    result.findings.append(
        Finding("TSB-AD", [f"Mean VUS-PR on {len(series)} series, from the past alone: {said}."])
    )
    return result


def _volumes(study: Study) -> Columns:
    """The models that ran on TSB-AD under its own split, and then the references that stood beside them."""
    cells = [
        cell
        for cell in study.clean
        if cell.params["dataset"] == "tsb_ad" and "vus_pr" in cell.scores and cell.control == "none"
    ]
    models: Columns = {}
    references: Columns = {}
    for model, own in grouped(cells, lambda cell: cell.name()).items():
        for cell in own:
            series = "_".join(str(cell.value("dataset.name")).split("_")[:2])
            models.setdefault(model, {})[series] = cell.scores["vus_pr"].mean
            for name, card in cell.summary.references.items():
                if name not in NOT_CLASSICAL and "vus_pr" in card.metrics:
                    references.setdefault(f"{name} (reference)", {})[series] = card.metrics["vus_pr"].mean
    return models | references


def _mean(scores: dict[str, float], series: list[str]) -> float | None:
    """None unless there is a score for every one of the series."""
    if not series or not set(series) <= set(scores):
        return None
    return float(np.mean([scores[name] for name in series]))
