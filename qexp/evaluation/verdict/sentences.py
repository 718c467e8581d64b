"""The one writer of verdicts, for a run and for a report. Each sentence can be read alone."""

from qexp.evaluation.scores.intervals import CHANCE
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.scores.values import Score
from qexp.evaluation.verdict.comparison import Comparison
from qexp.evaluation.verdict.contenders import Contender, best_of, metric_name, who
from qexp.evaluation.verdict.differences import MARGIN, Difference, above_chance
from qexp.evaluation.verdict.limits import FEWEST_UNITS, confounding, limits
from qexp.wording import percent

# A ROC AUC that would be of use.
USEFUL = 0.75


def sentences(comparison: Comparison) -> list[str]:
    """Whether anything is detected, how the models compare, and what limits the answer."""
    models = comparison.models
    leader = best_of([one for one in models if one.quantum] or models, comparison.metric) or models[0]
    if leader.summary.leaking:
        return [
            "No verdict: this protocol lets test rows influence the fit, so its scores are too high. It is "
            "only for comparison with published tables."
        ]
    if not comparison.chance:
        return [_untested(best_of(models, comparison.metric) or leader), *limits(leader)]
    if not comparison.detecting:
        return [_undetected(comparison), *limits(leader)]
    said = [_detected(comparison), *_rivalry(comparison)]
    if len(models) > 1:
        said += [_ranking(comparison), *_constant(comparison)]
    return said + limits(leader)


def standing(test: Difference, metric: str) -> str:
    """A verb for a model's score less its rival's."""
    if test.sign:
        return "beats" if test.sign == METRICS[metric].sign else "falls behind"
    if max(-test.change.low, test.change.high) <= MARGIN:
        return "matches"
    return "cannot be told apart from"


def _untested(model: Contender) -> str:
    rate = model.scores.get("false_alarm_rate")
    if rate is None:
        return (
            f"No normal row was tested, so false alarms are not measured. The recall of {model.called()} is "
            f"{_shown(model.scores['recall'])}."
        )
    rows = "later" if model.summary.protocol == "forward" else "held-out"
    return (
        f"No fault was tested, so detection is not measured. On {rows} normal rows, {model.called()} raises "
        f"{percent(rate.mean)} [{percent(rate.low)}, {percent(rate.high)}] false alarms."
    )


def _undetected(comparison: Comparison) -> str:
    everyone = list(comparison.chance)
    top, model = _top(everyone), _top(comparison.models)
    if cause := confounding(top.summary):
        return f"No verdict on detection is possible: {cause}. {_capital(_has(model))}."
    if alone := [one for one in everyone if above_chance(one).sign > 0]:
        return (
            f"Detection is not confirmed: {_has(top)}. Judged alone, {who(alone, everyone)} would be above "
            f"chance, but the best of {len(comparison.models)} models could get that far by luck."
        )
    if top.scores["roc_auc"].mean > USEFUL:
        return (
            f"There is too little data to confirm detection: {_has(top)}, and that interval includes chance, "
            "which is 0.5."
        )
    said = (
        f"Nothing is detected: {_has(model)}, and no model or classical reference is clearly above chance, "
        "which is 0.5."
    )
    if top.scores["roc_auc"].high > USEFUL and (evidence := top.summary.evidence):
        unit = "fault" if evidence.order_unknown else evidence.unit
        said += f" The intervals cannot rule detection out, and more {unit}s would narrow them."
    return said


def _detected(comparison: Comparison) -> str:
    models, found = comparison.models, comparison.detecting
    if cause := confounding(models[0].summary):
        best, own = _top(found), _top(models)
        scores = _has(best) if best is own else f"{_has(best)}, and {_has(own)}"
        if (evidence := models[0].summary.evidence) and evidence.order_unknown:
            return (
                f"The classes are told apart: {scores}. That shows the fault if the rows are "
                f"independent, as in a sorted table. If they are a log it may not, since {cause}."
            )
        return f"The classes are told apart, but that may not be the fault: {scores}, yet {cause}."
    guessing = [one for one in models if one not in found]
    if len(guessing) == len(models):
        which = "this model is not shown" if len(models) == 1 else "none of these models is shown"
        scores = f"{_has(_top(models))}, while {_shows(_top(found))}"
        return f"Faults can be detected, but {which} to detect them: {scores}"
    said = f"Faults are detected: {_shows(_top([one for one in models if one in found]))}"
    return f"{said} Not clearly above chance: {who(guessing, models)}." if guessing else said


def _shows(one: Contender) -> str:
    """The end of a sentence on one that is above chance. Its interval is for new data, and may not be."""
    area, folds = one.scores["roc_auc"], [v for card in one.cards for v in card.metrics["roc_auc"].folds]
    if area.low > CHANCE:
        return f"{_has(one)}, where chance is 0.5."
    spread = f"ranges from {min(folds):.2f} to {max(folds):.2f} over the folds, and " if folds else ""
    return (
        f"{one.called()} has ROC AUC {area.mean:.2f} over all tested rows, clearly above chance, which is "
        f"0.5. Detection is uneven, though: that score {spread}on new data could be anything from "
        f"{area.low:.2f} to {area.high:.2f}."
    )


def _rivalry(comparison: Comparison) -> list[str]:
    metric, rival, tests = comparison.metric, comparison.rival, comparison.over_rival
    leader = best_of(tests, metric)
    if rival is None or leader is None or 0 < leader.cards[0].metrics[metric].units < FEWEST_UNITS:
        return []
    subject = f"the best quantum model, {leader.called()}," if len(tests) > 1 else leader.called()
    gap, kind = tests[leader].change, "reference" if rival.is_reference else "model"
    said = (
        f"{_capital(subject)} {standing(tests[leader], metric)} the best classical {kind}, {rival.called()}: "
        f"{metric_name(leader, metric)} {leader.scores[metric].mean:.3f} against "
        f"{rival.scores[metric].mean:.3f}, a difference of {gap.mean:+.3f} [{gap.low:+.3f}, {gap.high:+.3f}]."
    )
    way = METRICS[metric].sign
    for words, sign in ("beat", way), ("fall behind", -way):
        if len(tests) > 1 and (names := _with(tests, sign)):
            said += f" Quantum models that {words} {rival.called()}: {names}."
    return [said]


def _ranking(comparison: Comparison) -> str:
    best, metric = comparison.best, comparison.metric
    score = f"{metric_name(best, metric)} {_shown(best.scores[metric])}"
    said = f"Of all models and references, {best.called()} is best, with {score}."
    tests = comparison.under_best
    level = [one for one, test in tests.items() if not test.sign]
    beaten = [one for one in tests if one not in level]
    if not level:
        return f"{said} It beats all the others."
    if not beaten:
        return f"{said} None of the others can be told apart from it."
    if len(beaten) < len(level):
        return f"{said} It beats {who(beaten, list(tests))}, and cannot be told apart from the others."
    return f"{said} It cannot be told apart from {who(level, list(tests))}, and beats the others."


def _constant(comparison: Comparison) -> list[str]:
    metric, constant = comparison.metric, comparison.best.references.get("constant")
    if metric == "roc_auc" or constant is None or not comparison.over_constant:
        return []
    return [
        f'Always answering "fault" has {metric_name(constant, metric)} {constant.scores[metric].mean:.3f}. '
        f"Models that beat that score: {_with(comparison.over_constant, 1) or 'none'}."
    ]


def _with(tests: dict[Contender, Difference], sign: int) -> str:
    chosen = [one for one, test in tests.items() if test.sign == sign]
    return who(chosen, list(tests)) if chosen else ""


def _top(contenders: list[Contender]) -> Contender:
    return max(contenders, key=lambda one: one.scores["roc_auc"].mean)


def _has(one: Contender) -> str:
    return f"{one.called()} has ROC AUC {_shown(one.scores['roc_auc'])}"


def _shown(score: Score) -> str:
    return f"{score.mean:.2f} [{score.low:.2f}, {score.high:.2f}]"


def _capital(words: str) -> str:
    """A model's own name keeps its spelling."""
    return f"The {words.removeprefix('the ')}" if words.startswith("the ") else words
