"""How much the paper's protocol inflates each score."""

from collections.abc import Sequence
from statistics import fmean

from qexp.evaluation.scores.values import Change
from qexp.grouping import grouped
from qexp.reports.blocks import Finding, Leaking, ReportTable, Section, Value, text
from qexp.reports.cells import Cell, families
from qexp.reports.naming import phrase
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS
from qexp.wording import listing

_METRICS = ("accuracy", "precision", "recall", "f1", "roc_auc")
_CHANGE = Leaking("Inflation (leaking minus sound)")
Pair = tuple[Cell, Cell]


def section(study: Study) -> Section:
    """Each leaking cell against its twin under a sound protocol."""
    result = Section(
        "What leakage adds",
        "The same settings under the paper's protocol and under a sound one. Resampling before the split "
        "puts near-copies of training rows among the test rows. It also balances the test set, which lifts "
        "F1 even for the constant predictor. Its test sets are small, so single values are noisy.",
    )
    pairs = []
    for family in families([cell for cell in study.clean if cell.control == "none"], "protocol"):
        if sound := next((cell for cell in family if not cell.leaking and "f1" in cell.scores), None):
            pairs += [(cell, sound) for cell in family if cell.leaking]
    if not pairs:
        return result
    groups = grouped(pairs, lambda pair: (pair[0].params.get("resampling", "none"), *_where(pair)))
    means: list[list[Value]] = []
    said: dict[str, list[str]] = {}
    for (resampling, data, *protocols), group in sorted(
        groups.items(), key=lambda item: item[0][0] == "none"
    ):
        models = [pair for pair in group if pair[0].model != "constant"] or group
        changes = {metric: _inflation(models, metric) for metric in _METRICS}
        constants = [
            (a, b)
            for c, d in group[:1]
            if (a := c.references.get("constant")) and (b := d.references.get("constant"))
        ]
        how = phrase("resampling", resampling)
        versus = " against ".join(protocols)
        means.append([data, versus, how, len(models), *changes.values(), _inflation(constants, "f1")])
        said.setdefault(how, []).append(f"{data} {text(changes['f1'])} ({text(changes['roc_auc'])})")
    inflations = [(_CHANGE, HEADINGS[metric]) for metric in _METRICS]
    columns: list = ["Data", "Protocols", "Resampling", "Models", *inflations, (_CHANGE, "Constant's F1")]
    result.blocks.append(ReportTable("Mean inflation over models", columns, means))
    rows: list[list[Value]] = [
        [
            *(leaking.data, leaking.name(), f"{leaking.protocol} against {sound.protocol}"),
            *(sound.scores["f1"], leaking.scores.get("f1")),
            *(_inflation([(leaking, sound)], metric) for metric in _METRICS),
        ]
        for leaking, sound in pairs
    ]
    columns = ["Data", "Model", "Protocols", ("Sound", "F1"), (Leaking("Leaking"), "F1"), *inflations]
    result.blocks.append(
        ReportTable("Inflation of each model's scores", columns, rows, folded=len(rows) > 15)
    )
    sentences = [
        f"With {how}, the paper's leaking protocol moves the mean F1 (and ROC AUC) by: {listing(parts)}."
        for how, parts in said.items()
    ]
    result.findings.append(Finding("Leakage", sentences))
    return result


def _where(pair: Pair) -> tuple[str, str, str]:
    return pair[0].data, pair[0].protocol, pair[1].protocol


def _inflation(pairs: Sequence[Pair], metric: str) -> Change | None:
    gaps = [
        a.scores[metric].mean - b.scores[metric].mean
        for a, b in pairs
        if metric in a.scores and metric in b.scores
    ]
    return Change(fmean(gaps)) if gaps else None
