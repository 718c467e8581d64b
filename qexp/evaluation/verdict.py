"""The answer in plain words: is anything detected, which model is best, and what limits the answer."""

from qexp.evaluation.scores.intervals import CHANCE, LEVEL, Gap, can_pair, chance_p, paired_difference
from qexp.evaluation.summary import Estimate, Scorecard, Summary
from qexp.wording import METRIC_LABELS, counted

# A ROC AUC that would be of use.
USEFUL = 0.75
# A difference within this is a match, whether or not it can be measured.
MARGIN = 0.02
# Under the first number of independent units a class shows nothing, and under the second it shows little.
FEWEST_UNITS, FEW_UNITS, FEW_ROWS = 3, 10, 30
# A measured false-alarm rate is far from the one asked for when it is this many times as high.
FAR = 2

NOT_CLASSICAL = ("constant", "untrained")
"""The references that are not classical rivals."""

_METHODS = {
    "logistic": "logistic regression",
    "boosting": "gradient boosting",
    "knn": "the nearest-neighbour distance",
    "mahalanobis": "the Mahalanobis distance",
}


def verdict(summary: Summary) -> list[str]:
    """A few sentences, the most important first."""
    if summary.leaking:
        return [
            "No verdict: this protocol lets test rows influence the fit, so its scores are too high. It is "
            "only for comparison with published tables."
        ]
    if "roc_auc" not in summary.model.metrics:
        return [_without_faults(summary), *limits(summary)]
    rivalry = _rivalry(summary) if detected_by(summary) else []
    return [_detection(summary), *rivalry, *limits(summary)]


def limits(summary: Summary) -> list[str]:
    """The sentences of the verdict that say what limits the answer."""
    if "roc_auc" not in summary.model.metrics:
        return _false_alarms(summary)
    return _reduction(summary) + _unevenness(summary) + _scarcity(summary) + _false_alarms(summary)


def headline_metric(summary: Summary) -> str:
    """What models are compared by. An anomaly model's threshold is set without faults, so not by F1."""
    if "roc_auc" not in summary.model.metrics:
        return "f1" if "f1" in summary.model.metrics else "false_alarm_rate"
    return "roc_auc" if summary.task == "anomaly" else "f1"


def detected_by(summary: Summary) -> list[str]:
    """Which of `model` and the classical references rank faults above normal rows beyond chance."""
    areas = {name: card.metrics["roc_auc"] for name, card in _cards(summary).items()}
    return [name for name, area in areas.items() if chance_p(area.mean, area.low, [area]) < LEVEL]


def is_detected(summary: Summary) -> bool:
    """Whether the verdict is that the faults can be detected."""
    return bool(detected_by(summary)) and not confounding(summary)


def classical_references(summary: Summary) -> dict[str, Scorecard]:
    """The references that a quantum model has to match."""
    return {name: card for name, card in summary.references.items() if name not in NOT_CLASSICAL}


def best_reference(summary: Summary, metric: str) -> str | None:
    """The classical reference with the highest value of a metric, if any has one."""
    cards = {name: card for name, card in classical_references(summary).items() if metric in card.metrics}
    return max(cards, key=lambda name: cards[name].metrics[metric].mean, default=None)


def reference_name(name: str) -> str:
    """A reference, as it is called in a sentence.

    Example:
        >>> reference_name("boosting"), reference_name("logistic_reduced")
        ('gradient boosting on all inputs', 'logistic regression on the same components')
    """
    method = name.removesuffix("_reduced")
    if method not in _METHODS:
        return {"mean_square": "the mean square of the components"}.get(name, name)
    return f"{_METHODS[method]} on {'all inputs' if method == name else 'the same components'}"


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


def _cards(summary: Summary) -> dict[str, Scorecard]:
    return {"model": summary.model} | classical_references(summary)


def _best_ranker(summary: Summary) -> str:
    """The one with the highest ROC AUC, among those that detect the faults if any does."""
    cards = _cards(summary)
    return max(detected_by(summary) or cards, key=lambda name: cards[name].metrics["roc_auc"].mean)


def _detection(summary: Summary) -> str:
    cards, found, best = _cards(summary), detected_by(summary), _best_ranker(summary)
    own = summary.model.metrics["roc_auc"]
    score = _shown(cards[best].metrics["roc_auc"])
    if (cause := confounding(summary)) and found:
        return (
            f"The classes are told apart, with ROC AUC up to {score}, but that may not be the fault: {cause}."
        )
    if cause:
        return f"No verdict on detection is possible: {cause}. The model's ROC AUC is {_shown(own)}."
    if "model" in found:
        return f"Faults are detected: the model's ROC AUC is {_shown(own)}, where chance is 0.5."
    if found:
        return (
            f"Faults can be detected, but this model is not shown to detect them: its ROC AUC is "
            f"{_shown(own)}, and {reference_name(best)} reaches {score}."
        )
    if cards[best].metrics["roc_auc"].mean > USEFUL:
        return (
            f"There is too little data to confirm detection: the best ROC AUC is {score}, and that interval "
            "includes chance, which is 0.5."
        )
    said = (
        f"Nothing is detected: neither the model, with ROC AUC {_shown(own)}, nor any classical reference "
        "is clearly above chance, which is 0.5."
    )
    if cards[best].metrics["roc_auc"].high > USEFUL and summary.evidence is not None:
        more = f"more {summary.evidence.unit}s"
        said += f" The intervals are too wide to rule detection out, and {more} would narrow them."
    return said


def _rivalry(summary: Summary) -> list[str]:
    metric = headline_metric(summary)
    best = best_reference(summary, metric)
    if best is None:
        return []
    own, rival = summary.model.metrics[metric], summary.references[best].metrics[metric]
    gap = _difference(own, rival)
    if gap is None or min(own.units, rival.units) < FEWEST_UNITS:
        return []
    who = "The quantum model" if summary.quantum else "The model"
    return [
        f"{who} {standing(gap)} the best classical reference, {reference_name(best)}: "
        f"{METRIC_LABELS[metric]} {own.mean:.3f} against {rival.mean:.3f}, a difference of "
        f"{gap.mean:+.3f} [{gap.low:+.3f}, {gap.high:+.3f}]."
    ]


def standing(gap: Gap) -> str:
    """A verb for a model's score less its rival's."""
    if gap.p < LEVEL:
        return "beats" if gap.mean > 0 else "falls behind"
    if max(-gap.low, gap.high) <= MARGIN:
        return "matches"
    return "cannot be told apart from"


def _reduction(summary: Summary) -> list[str]:
    """What the same method loses when it sees the model's components in place of all inputs."""
    method = "mahalanobis" if summary.task == "anomaly" else "logistic"
    whole, reduced = summary.references.get(method), summary.references.get(f"{method}_reduced")
    found = detected_by(summary)
    if whole is None or reduced is None or method not in found:
        return []
    kept = "the model's components"
    if summary.directions is not None:
        kept = f"the {counted(summary.directions, 'direction')} that the model sees"
    remedy = "Raise preprocessing.components, or choose a model that takes every input."
    lost = "model" not in found and f"{method}_reduced" not in found
    for metric in dict.fromkeys(["roc_auc", headline_metric(summary)]):
        before, after = whole.metrics[metric], reduced.metrics[metric]
        gap = _difference(before, after)
        if gap is not None and gap.p < LEVEL and gap.mean > MARGIN:
            harm = "lost the fault" if lost else "limits the model"
            return [
                f"The reduction {harm}: {_METHODS[method]} has {METRIC_LABELS[metric]} {before.mean:.2f} on "
                f"all inputs and {after.mean:.2f} on {kept}. {remedy}"
            ]
    if lost and whole.metrics["roc_auc"].mean > reduced.metrics["roc_auc"].mean + MARGIN:
        return [f"The reduction may have lost the fault: nothing detects it on {kept}. {remedy}"]
    return []


def _unevenness(summary: Summary) -> list[str]:
    """Why faults count as detected although the interval that the verdict shows includes chance."""
    found = detected_by(summary)
    if not found or confounding(summary):
        return []
    name = "model" if "model" in found else _best_ranker(summary)
    area = _cards(summary)[name].metrics["roc_auc"]
    if area.low > CHANCE:
        return []
    who = "the model" if name == "model" else reference_name(name)
    said = f"Detection is uneven: {who} is above chance on the whole, but may not be on new data."
    if area.folds:
        said += f" Its ROC AUC ranges from {min(area.folds):.2f} to {max(area.folds):.2f} over the folds."
    return [said]


def _scarcity(summary: Summary) -> list[str]:
    evidence = summary.evidence
    if evidence is None:
        return []
    if confounding(summary):
        many = all(evidence.units[label] >= FEWEST_UNITS for label in evidence.confined)
        unit = "period" if evidence.confined and (many or evidence.unit == "machine") else evidence.unit
        return [f"To settle it, add more {unit}s: each class should come from {FEW_UNITS} or so."]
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


def _without_faults(summary: Summary) -> str:
    rate = summary.model.metrics.get("false_alarm_rate")
    if rate is None:
        recall = summary.model.metrics["recall"]
        return f"No normal row was tested, so false alarms are not measured. Recall is {_shown(recall)}."
    rows = "later" if summary.protocol == "forward" else "held-out"
    return (
        f"No fault was tested, so detection is not measured. False alarms on {rows} normal rows are "
        f"{_percent(rate.mean)} [{_percent(rate.low)}, {_percent(rate.high)}]."
    )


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
        f"False alarms are far above the rate that was asked for: {_percent(rate.mean)} against "
        f"{_percent(asked)}. {cause}"
    ]


def _difference(first: Estimate, second: Estimate) -> Gap | None:
    return paired_difference([(first, second)]) if can_pair([first, second]) else None


def _shown(estimate: Estimate) -> str:
    return f"{estimate.mean:.2f} [{estimate.low:.2f}, {estimate.high:.2f}]"


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g} %"
