"""Who beats whom among the models that share data and protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from qexp.reports.captions import metric_name, who
from qexp.reports.cells import Cell
from qexp.reports.naming import counted, grouped
from qexp.reports.statistics import Difference, above_chance, compare, holm

Tests = dict[Cell, Difference]
_FEW = 15
_BASELINES = ("constant", "logistic", "mahalanobis", "mean_square")


@dataclass(frozen=True)
class Comparison:
    """The models of one kind (classifiers, or anomaly models) on one data set under one protocol.

    Attributes:
        models: Its cells, without controls and the constant predictor.
        references: The baselines that were only run beside a model, each at its best.
        rival: The best classical one among models and references.
        chance: The models' tests, Holm-adjusted within the question; so too the other `Tests`.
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
    def at_chance(self) -> bool:
        """Whether no model can be told from guessing."""
        tests = [*self.chance.values(), *self.over_constant.values()]
        return bool(self.chance) and not any(test.sign > 0 for test in tests)

    def sentences(self) -> list[str]:
        """What it shows, in plain words."""
        positives = self.best.summary.positives
        caution = f"All this rests on only {counted(positives, 'fault')}."
        return self._outcome() + [caution] * (0 < positives < _FEW)

    def _outcome(self) -> list[str]:
        metric, best = metric_name(self.best, self.metric), self.best
        if self.metric == "false_alarm_rate":
            untested = "No faults are labelled, so detection is untested."
            return [f"{untested} Lowest false-alarm rate: {self._score(best)}."]
        if self.at_chance:
            top = max(self.chance, key=lambda cell: cell.scores["roc_auc"].mean)
            typical = median(cell.scores["roc_auc"].mean for cell in self.chance)
            # A high score with a wide interval is a lack of evidence, not evidence of guessing.
            sure = typical < 0.6 and best.summary.positives >= _FEW
            opening = "Every model is at chance" if sure else "Too few rows to tell any model from chance"
            return [
                f"{opening}: none beats the constant predictor or a ROC AUC of 0.5. The median ROC AUC is "
                f"{typical:.2f}, and the highest {top.scores['roc_auc']}, by {top.name()}."
            ]
        said = [f"{'Highest' if len(self.models) > 1 else 'Test'} {metric}: {self._score(best)}."]
        level_with = sum(test.sign == 0 for test in self.under_best.values())
        if {cell.model for cell in self.under_best} == {best.model}:
            others = counted(len(self.under_best), "other variant")
            said[0] += f" Of its {others}, {level_with} cannot be told apart from it."
        elif self.under_best:
            told = f"Cannot be told apart from it: {_with(self.under_best, 0)}."
            said[0] += f" {told}" if level_with else " It beats every other model."
        if self.over_constant and (constant := best.references.get("constant")):
            level = constant.scores[self.metric].mean
            said.append(f"Beat the constant predictor ({level:.3f}): {_with(self.over_constant, 1)}.")
        guessing = [cell for cell, test in self.chance.items() if test.sign <= 0]
        if guessing and self.metric != "roc_auc":
            said.append(f"ROC AUC is not clearly above chance for {who(guessing, [*self.chance])}.")
        if self.rival and self.over_rival:
            better, worse = (_with(self.over_rival, sign) for sign in (1, -1))
            level = self.rival.scores[self.metric].mean
            source = " (a reference)" * (self.rival in self.references)
            won = (
                "No quantum model beats it" if better == "none" else f"Quantum models that beat it: {better}"
            )
            lost = "" if worse == "none" else f" Clearly worse: {worse}."
            said.append(
                f"The best classical baseline is {self.rival.name()}{source}, at {level:.3f}. {won}.{lost}"
            )
        return said

    def _score(self, cell: Cell) -> str:
        return f"{cell.scores[self.metric]} by {cell.name()}"


def comparisons(board: Sequence[Cell]) -> list[Comparison]:
    """A board's comparisons. A model that sees fault labels is no fair rival to one that does not."""
    models = [cell for cell in board if cell.control == "none" and cell.model != "constant"]
    run = {cell.model for cell in board}
    kinds = grouped(models, lambda cell: (cell.summary.task, cell.metric))
    return [
        _comparison(cells, metric, run) for (_, metric), cells in kinds.items() if metric in cells[0].scores
    ]


def _comparison(models: list[Cell], metric: str, run: set[str]) -> Comparison:
    def top(cells: Sequence[Cell]) -> Cell:
        return (min if metric == "false_alarm_rate" else max)(
            cells, key=lambda cell: cell.scores[metric].mean
        )

    def tests(pairs: Sequence[tuple[Cell, Cell | None]]) -> Tests:
        judged = {
            cell: other for cell, other in pairs if other and other is not cell and metric in other.scores
        }
        if metric == "false_alarm_rate":
            return {}
        return dict(zip(judged, holm([compare(*pair, metric) for pair in judged.items()]), strict=True))

    references = []
    for name in (name for name in _BASELINES if name not in run):
        if views := [
            view for cell in models if (view := cell.references.get(name)) and metric in view.scores
        ]:
            references.append(top(views))
    classical = [cell for cell in models if not cell.quantum]
    classical += [cell for cell in references if cell.model != "constant"]
    best, rival = top(models), top(classical) if classical else None
    ranked = [cell for cell in models if "roc_auc" in cell.scores]
    chance = dict(zip(ranked, holm([above_chance(cell) for cell in ranked]), strict=True))
    return Comparison(
        metric,
        models,
        references,
        best,
        rival,
        chance,
        # By ROC AUC the constant predictor is chance, and one question must not get two answers.
        over_constant=chance
        if metric == "roc_auc"
        else tests([(c, c.references.get("constant")) for c in models]),
        over_rival=tests([(cell, rival) for cell in models if cell.quantum]),
        under_best=tests([(cell, best) for cell in models]),
    )


def _with(tests: Tests, sign: int) -> str:
    return who([cell for cell, test in tests.items() if test.sign == sign], list(tests))
