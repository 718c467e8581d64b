"""Who beats whom among the models that share data and protocol, and the verdict that follows."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from qexp.evaluation.scores.intervals import Gap
from qexp.evaluation.verdict import FEW_ROWS, NOT_CLASSICAL, confounding, headline_metric, limits, standing
from qexp.reports.captions import metric_name, who
from qexp.reports.cells import Cell, best_of
from qexp.reports.naming import grouped
from qexp.reports.statistics import Difference, above_chance, compare, holm
from qexp.wording import counted

Tests = dict[Cell, Difference]


@dataclass(frozen=True)
class Comparison:
    """The models of one kind (classifiers, or anomaly models) on one data set under one protocol.

    Attributes:
        models: Its cells, without controls and the constant predictor.
        references: The baselines that were only run beside a model, each at its best.
        best: The highest of all, which may be a reference.
        rival: The best classical one among models and references.
        chance: The tests of the models and the classical references, Holm-adjusted within the question; so
            too the other `Tests`.
    """

    metric: str
    models: list[Cell]
    references: list[Cell]
    best: Cell
    rival: Cell | None
    chance: Tests
    over_constant: Tests
    over_rival: Tests
    under_best: Tests

    @property
    def detecting(self) -> list[Cell]:
        """The models and references whose ROC AUC is clearly above chance."""
        return [cell for cell, test in self.chance.items() if test.sign > 0]

    def sentences(self) -> list[str]:
        """Whether anything is detected, how the models compare, and what limits the answer."""
        first = self.models[0]
        alone = len(self.models) == len(first.runs) == 1
        if alone and first.summary.verdict and self.metric == headline_metric(first.summary):
            return list(first.summary.verdict)  # the report of one run says what the run said
        quantum = [cell for cell in self.models if cell.quantum]
        leader = best_of(quantum or self.models, self.metric) or first
        if not self.chance:
            lowest = f"Lowest false-alarm rate: {self._score(self.best)}."
            return [f"No faults were tested, so detection is untested. {lowest}", *_limits(leader)]
        if not self.detecting:
            return [self._nothing(), *_limits(leader)]
        return [self._detection(), *self._rivalry(), self._ranking(), *self._constant(), *_limits(leader)]

    def _nothing(self) -> str:
        top = best_of(self.chance, "roc_auc")
        assert top is not None
        typical = median(cell.scores["roc_auc"].mean for cell in self.chance)
        scores = (
            f"The median ROC AUC is {typical:.2f}, and the highest {top.scores['roc_auc']}, by {top.name()}."
        )
        if cause := confounding(top.summary):
            return f"No verdict on detection is possible: {cause}. {scores}"
        if alone := [cell for cell in self.chance if above_chance(cell).sign > 0]:
            return (
                f"Detection is not confirmed. Judged alone, {who(alone, list(self.chance))} would be above "
                f"chance, but the best of {len(self.chance)} could get that far by luck. {scores}"
            )
        # A high score with a wide interval is a lack of evidence, not evidence of guessing.
        if typical < 0.6 and top.summary.positives >= FEW_ROWS / 2:
            return f"Nothing is detected: every model and reference is at chance. {scores}"
        return f"Nothing is detected, but there is too little data to tell any model from chance. {scores}"

    def _detection(self) -> str:
        top = best_of(self.detecting, "roc_auc")
        assert top is not None
        score = f"ROC AUC up to {top.scores['roc_auc']}"
        said = f"Faults are detected, with {score} where chance is 0.5."
        if cause := confounding(top.summary):
            said = f"The classes are told apart, with {score}, but that may not be the fault: {cause}."
        if guessing := [cell for cell in self.models if cell not in self.detecting]:
            said += f" It is not clearly above chance for {who(guessing, self.models)}."
        return said

    def _rivalry(self) -> list[str]:
        leader = best_of(self.over_rival, self.metric)
        if self.rival is None or leader is None:
            return []
        test, name = self.over_rival[leader], metric_name(leader, self.metric)
        way = -1 if self.metric == "false_alarm_rate" else 1
        low, high = sorted([way * test.change.low, way * test.change.high])
        verb = standing(Gap(way * test.change.mean, low, high, test.p))
        subject = f"The best quantum model, {leader.name()}," if len(self.over_rival) > 1 else leader.name()
        said = (
            f"{subject} {verb} the best classical one, {self.rival.name()}: {name} "
            f"{leader.scores[self.metric].mean:.3f} against {self.rival.scores[self.metric].mean:.3f}, a "
            f"difference of {test.change}."
        )
        if len(self.over_rival) > 1:
            for words, sign in ("Quantum models that beat it", way), ("Clearly behind it", -way):
                if (names := _with(self.over_rival, sign)) != "none":
                    said += f" {words}: {names}."
        return [said]

    def _ranking(self) -> str:
        said = f"Best {metric_name(self.best, self.metric)} of all: {self._score(self.best)}."
        if not self.under_best:
            return said
        level_with = sum(test.sign == 0 for test in self.under_best.values())
        if {cell.model for cell in self.under_best} == {self.best.model}:
            others = counted(len(self.under_best), "other variant")
            return f"{said} Of its {others}, {level_with} cannot be told apart from it."
        if level_with:
            return f"{said} Cannot be told apart from it: {_with(self.under_best, 0)}."
        return f"{said} It beats every other model and reference."

    def _constant(self) -> list[str]:
        constant = self.best.references.get("constant")
        if self.metric == "roc_auc" or constant is None or not self.over_constant:
            return []
        level = constant.scores[self.metric].mean
        return [f"Beat the constant predictor ({level:.3f}): {_with(self.over_constant, 1)}."]

    def _score(self, cell: Cell) -> str:
        return f"{cell.scores[self.metric]} by {cell.name()}"


def comparisons(board: Sequence[Cell]) -> list[Comparison]:
    """A board's comparisons. A model that sees fault labels is no fair rival to one that does not."""
    models = [cell for cell in board if cell.control == "none" and cell.model != "constant"]
    # A reference on all inputs repeats a model of its name, unless that was given only components.
    run = {cell.model for cell in board if cell.control == "none" and cell.summary.directions is None}
    kinds = grouped(models, lambda cell: (cell.summary.task, cell.metric))
    return [
        _comparison(cells, metric, run) for (_, metric), cells in kinds.items() if metric in cells[0].scores
    ]


def _comparison(models: list[Cell], metric: str, run: set[str]) -> Comparison:
    views = [view for cell in models for name, view in cell.references.items() if name not in run]
    by_name = grouped(views, lambda view: view.model)
    references = [
        best for name, own in by_name.items() if name != "untrained" and (best := best_of(own, metric))
    ]
    contenders = models + [cell for cell in references if cell.model not in NOT_CLASSICAL]
    best, rival = best_of(contenders, metric), best_of([c for c in contenders if not c.quantum], metric)
    assert best is not None
    ranked = [cell for cell in contenders if "roc_auc" in cell.scores]
    chance = dict(zip(ranked, holm([above_chance(cell) for cell in ranked]), strict=True))

    def tests(pairs: Sequence[tuple[Cell, Cell | None]]) -> Tests:
        judged = {
            cell: other for cell, other in pairs if other and other is not cell and metric in other.scores
        }
        if not ranked:
            return {}
        return dict(zip(judged, holm([compare(*pair, metric) for pair in judged.items()]), strict=True))

    # One question must not get two answers. By ROC AUC the constant predictor is chance, and where the rival
    # is the best of all, a quantum model's test against the one is its test against the other.
    over_constant = {cell: chance[cell] for cell in models if cell in chance}
    if metric != "roc_auc":
        over_constant = tests([(cell, cell.references.get("constant")) for cell in models])
    over_rival = tests([(cell, rival) for cell in models if cell.quantum])
    under_best = tests([(cell, best) for cell in contenders])
    if best is rival:
        under_best = tests([(cell, best) for cell in contenders if not cell.quantum]) | over_rival
    elif rival in under_best and best in over_rival:
        under_best[rival] = over_rival[best].reversed()
    if metric == "false_alarm_rate":  # always saying "fault" is no standard for it
        over_constant = {}
    return Comparison(metric, models, references, best, rival, chance, over_constant, over_rival, under_best)


def _limits(cell: Cell) -> list[str]:
    return [] if cell.leaking else limits(cell.summary)


def _with(tests: Tests, sign: int) -> str:
    return who([cell for cell, test in tests.items() if test.sign == sign], list(tests))
