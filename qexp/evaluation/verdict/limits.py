"""The sentences of a verdict that say what limits the answer."""

from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.summary import Summary
from qexp.evaluation.verdict.contenders import METHODS, Contender, headline_metric
from qexp.evaluation.verdict.differences import MARGIN, above_chance, compare
from qexp.wording import counted, percent

# Under the first number of independent units a class shows nothing, and under the second it shows little.
FEWEST_UNITS, FEW_UNITS, FEW_ROWS = 3, 10, 30
# A measured false-alarm rate is far from the one asked for when it is this many times as high.
FAR = 2


def limits(model: Contender) -> list[str]:
    """What holds this model back, and what its data leaves open."""
    summary = model.summary
    if "roc_auc" not in model.scores:
        return _false_alarms(summary) + _shuffling(summary)
    return _reduction(model) + _scarcity(summary) + _false_alarms(summary) + _shuffling(summary)


def confounding(summary: Summary) -> str:
    """Why a good score would not show that the fault is detected; empty if it would."""
    evidence = summary.evidence
    if evidence is None or evidence.unit == "row":
        return ""
    # A log's normal rows are cut in blocks, so it does not matter how few runs they form.
    labels = [label for label, rows in enumerate(evidence.rows) if rows]
    labels = [label for label in labels if label or evidence.unit != "episode"]
    if not labels:
        return ""
    label = min(reversed(labels), key=lambda label: evidence.units[label])
    units = evidence.units[label]
    unit: str = evidence.unit
    if units >= FEWEST_UNITS and not evidence.confined:
        return ""
    share = "all"
    if units >= FEWEST_UNITS:
        label, units, unit, share = evidence.confined[-1], 1, "period", "most"
    amount = f"one {unit}" if units == 1 else f"two {unit}s"
    rival = "drift" if evidence.unit == "episode" else f"drift or any other difference between {unit}s"
    return (
        f"{share} tested rows of class '{summary.classes[label]}' come from {amount}, and {amount} cannot "
        f"be told from {rival}"
    )


def _reduction(model: Contender) -> list[str]:
    """What one method loses on the model's components in place of all inputs, if the model lacks that too."""
    summary = model.summary
    method = "mahalanobis" if summary.task == "anomaly" else "logistic"
    whole, reduced = model.references.get(method), model.references.get(f"{method}_reduced")
    if whole is None or reduced is None or above_chance(whole).sign <= 0:
        return []
    kept = "the model's components"
    if summary.directions is not None:
        kept = f"the {counted(summary.directions, 'direction')} that the model sees"
    remedy = "Raise preprocessing.components, or choose a model that takes every input."
    lost = above_chance(model).sign <= 0 and above_chance(reduced).sign <= 0
    for metric in dict.fromkeys(["roc_auc", headline_metric(summary)]):
        before, after, own = (one.scores[metric].mean for one in (whole, reduced, model))
        if compare(whole, reduced, metric).sign > 0 and before - max(after, own) > MARGIN:
            harm = "lost the fault" if lost else "limits the model"
            return [
                f"The reduction {harm}: {METHODS[method]} has {METRICS[metric].label} {before:.2f} on all "
                f"inputs and {after:.2f} on {kept}. {remedy}"
            ]
    if lost and whole.scores["roc_auc"].mean > reduced.scores["roc_auc"].mean + MARGIN:
        return [f"The reduction may have lost the fault: nothing detects it on {kept}. {remedy}"]
    return []


def _scarcity(summary: Summary) -> list[str]:
    evidence = summary.evidence
    if evidence is None:
        return []
    if confounding(summary) and evidence.order_unknown:
        return [
            "If the file is a table that is sorted by class, say so with dataset.time=none, which shuffles "
            f"it. If it is a log, each class should come from {FEW_UNITS} episodes or so."
        ]
    if confounding(summary):
        many = all(evidence.units[label] >= FEWEST_UNITS for label in evidence.confined)
        unit = "period" if evidence.confined and (many or evidence.unit == "machine") else evidence.unit
        return [f"A firm verdict needs more {unit}s: each class should come from {FEW_UNITS} or so."]
    tested = [label for label, rows in enumerate(evidence.rows) if rows]
    label = min(
        (label for label in tested if label or evidence.unit != "episode"), key=evidence.units.__getitem__
    )
    units, name = evidence.units[label], summary.classes[label]
    if units < min(FEW_UNITS, evidence.rows[label]) and evidence.unit != "row":
        return [
            f"Few {evidence.unit}s limit the answer: the tested rows of class '{name}' come from {units}, "
            "and the intervals allow for that. More of them would help more than more rows from each."
        ]
    label = min(tested, key=evidence.rows.__getitem__)
    if evidence.rows[label] < FEW_ROWS:
        what = "faults" if label else "normal rows"
        return [
            f"Too few {what} limit the answer: class '{summary.classes[label]}' has "
            f"{counted(evidence.rows[label], 'tested row')}, so the intervals are wide."
        ]
    return []


def _shuffling(summary: Summary) -> list[str]:
    if summary.evidence is None or not summary.evidence.shuffling:
        return []
    return [
        f"Shuffling would score better: a small model has {summary.evidence.shuffling}. The first is right "
        "only if the rows are independent and merely sorted, and not a log. Then set dataset.time=none."
    ]


def _false_alarms(summary: Summary) -> list[str]:
    asked, rate = summary.requested_false_alarm_rate, summary.model.metrics.get("false_alarm_rate")
    if not asked or rate is None:
        return []
    # Drift makes the interval wide, so a rate that is plainly too high may still have `asked` within it.
    alarms = sum(summary.model.confusion[0][1:])
    if rate.mean < FAR * asked or (rate.low <= asked and alarms < FEW_UNITS):
        return []
    cause = "The threshold rests on few normal rows; add more."
    if summary.uncalibrated:
        cause = "The threshold was set on exact scores; training.noise=threshold sets it on this engine."
    elif summary.protocol == "each_log" or (summary.evidence and summary.evidence.unit == "episode"):
        cause = "The normal rows change over time; train on a longer period, or expect this rate in use."
    elif summary.evidence is not None and summary.evidence.unit != "row":
        cause = (
            f"The {summary.evidence.unit}s differ; train on more of them, or expect this rate on a new one."
        )
    return [
        f"False alarms are far above the rate that was asked for: {percent(rate.mean)} against "
        f"{percent(asked)}. {cause}"
    ]
