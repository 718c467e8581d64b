"""Who beats whom among the models that share data and protocol."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Generic

from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.summary import Summary
from qexp.evaluation.verdict.contenders import NOT_CLASSICAL, C, Contender, best_of, headline_metric
from qexp.evaluation.verdict.differences import Difference, above_chance, compare, holm
from qexp.grouping import grouped


@dataclass(frozen=True)
class Comparison(Generic[C]):
    """One or more models of one kind (classifiers, or anomaly models) on one data set under one protocol.

    Attributes:
        references: The baselines that were only run beside a model, each at its best.
        best: The highest of all, which may be a reference.
        rival: The best classical one among models and references, other than a lone model itself.
        chance: The tests of the models and the classical references, Holm-adjusted within the question; so
            too the other tests.
    """

    metric: str
    models: list[C]
    references: list[C]
    best: C
    rival: C | None
    chance: dict[C, Difference]
    over_constant: dict[C, Difference]
    over_rival: dict[C, Difference]
    under_best: dict[C, Difference]

    @property
    def detecting(self) -> list[C]:
        """The models and references whose ROC AUC is clearly above chance."""
        return [one for one, test in self.chance.items() if test.sign > 0]


def of_run(summary: Summary) -> Comparison[Contender]:
    """One run's model against its references."""
    return compared([Contender.of(summary)], headline_metric(summary))


def compared(models: list[C], metric: str, repeated: Collection[str] = ()) -> Comparison[C]:
    """Test the models against chance, their references and each other.

    Args:
        repeated: The references that are left out, since a model is the same thing.
    """
    views = [view for one in models for name, view in one.references.items() if name not in repeated]
    by_name = grouped(views, lambda view: view.model)
    references = [
        best for name, own in by_name.items() if name != "untrained" and (best := best_of(own, metric))
    ]
    contenders = models + [one for one in references if one.model not in NOT_CLASSICAL]
    challengers = models if len(models) == 1 else [one for one in models if one.quantum]
    best, rival = (
        best_of(contenders, metric),
        best_of([c for c in contenders if c not in challengers], metric),
    )
    assert best is not None
    ranked = [one for one in contenders if "roc_auc" in one.scores]
    # The test against chance already allows for a model's references, so each model is one more try.
    chance = dict(zip(ranked, holm([above_chance(one) for one in ranked], len(models)), strict=True))

    def tests(pairs: Sequence[tuple[C, C | None]]) -> dict[C, Difference]:
        judged = {one: other for one, other in pairs if other and other is not one and metric in other.scores}
        if not ranked:
            return {}
        return dict(zip(judged, holm([compare(*pair, metric) for pair in judged.items()]), strict=True))

    # One question must not get two answers. By ROC AUC the constant predictor is chance, and where the rival
    # is the best of all, a challenger's test against the one is its test against the other.
    over_constant = {one: chance[one] for one in models if one in chance}
    if METRICS[metric].lower_is_better:  # always saying "fault" is no standard for it
        over_constant = {}
    elif metric != "roc_auc":
        over_constant = tests([(one, one.references.get("constant")) for one in models])
    over_rival = tests([(one, rival) for one in challengers])
    if best is rival:
        under_best = tests([(one, best) for one in contenders if one not in challengers]) | over_rival
    else:
        under_best = tests([(one, best) for one in contenders])
        if rival in under_best and best in over_rival:
            under_best[rival] = over_rival[best].reversed()
    return Comparison(metric, models, references, best, rival, chance, over_constant, over_rival, under_best)
