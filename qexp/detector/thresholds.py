"""Where the alarm goes off, chosen on the scores of rows that the model did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from scipy.stats import boxcox_llf

from qexp.arrays import Floats, Ints
from qexp.detector.decisions import Decision, fault_scores
from qexp.detector.false_events import for_false_events, seconds_between
from qexp.detector.ranking import Ranking
from qexp.errors import require

FEWEST_POSITIVES = 3
# A rate is set on at least this many held-out false alarms, where the data has the rows for it.
_ENOUGH_ALARMS = 10


class HeldOut(NamedTuple):
    """Rows that a model did not learn from.

    Attributes:
        scores: (rows, columns) the model's output.
        residual: (rows,) see `Processed`.
        numbers: (rows,) their places in the data set.
        over_time: (rows,) see `Processed`.
    """

    scores: Floats
    residual: Floats
    labels: Ints
    numbers: Ints
    over_time: Floats

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> "HeldOut":
        """The rows of all the parts."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> "HeldOut":
        """Only these rows."""
        return HeldOut(*(column[rows] for column in self))


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """How the threshold is chosen.

    Attributes:
        method: `fixed` is 0.5. `auto` is `percentile` for an anomaly model. For a classifier it is
            `best_f1` where the held-out rows support that threshold, and otherwise `fixed`.
        false_alarm_rate: The share of normal rows that may raise an alarm. It overrides `method`.
        false_events: For a log, how many may come in a period, such as `1/week`. It overrides `method` too.
        fail_safe: A row far outside all training rows raises an alarm, whatever the model says.
        margin: An anomaly model's threshold lies this many times as far from its usual score as the
            held-out rows ask for, since later rows differ from the training rows more than those do.
            None leaves it to `for_sensors` on a log, and is 1 elsewhere.
    """

    method: Literal["auto", "best_f1", "percentile", "fixed"] = "auto"
    percentile: float = 95.0
    false_alarm_rate: float | None = None
    false_events: str | None = None
    fail_safe: bool = True
    margin: float | None = 1.0

    def __post_init__(self) -> None:
        require(
            0 < self.percentile <= 100, f"threshold.percentile={self.percentile}: give one from 0 to 100."
        )
        require(
            self.false_alarm_rate is None or 0 < self.false_alarm_rate < 1,
            f"threshold.false_alarm_rate={self.false_alarm_rate}: give a share from 0 to 1, such as 0.01.",
        )
        require(
            self.margin is None or 1 <= self.margin <= 100,
            f"threshold.margin={self.margin}: give a factor from 1 to 100.",
        )
        if self.false_events is not None:
            seconds_between(self.false_events)
            require(
                self.false_alarm_rate is None,
                "threshold.false_events and threshold.false_alarm_rate both set the threshold. Give one.",
            )

    def for_sensors(self, count: int) -> "Threshold":
        """With a margin, unless one is set. The more sensors a score sums over, the less one can move it.

        Example:
            >>> [Threshold(margin=None).for_sensors(count).margin for count in (1, 2, 8)]
            [3.0, 1.5, 1.1]
        """
        return replace(self, margin=self.margin or max(3 / max(count, 1), 1.1))

    def rate(self, *, anomaly: bool) -> float | None:
        """The false-alarm rate that the threshold is set for, if it is set for one."""
        if self.false_alarm_rate is not None:
            return self.false_alarm_rate
        if self.false_events or self.method == "percentile" or (self.method == "auto" and anomaly):
            return round(1 - self.percentile / 100, 12)
        return None

    def wants_more(self, labels: Ints, groups: Ints | None, *, anomaly: bool) -> bool:
        """Whether held-out rows with these labels and groups are too few to set a rate on."""
        rate = self.rate(anomaly=anomaly)
        if rate is None:
            return False
        if self.false_events:
            return True
        few_groups = groups is not None and len(np.unique(groups)) < 20
        return few_groups or int(np.count_nonzero(labels == 0)) * rate < _ENOUGH_ALARMS

    def decide(
        self, held: HeldOut, groups: Ints | None = None, *, persistence: int = 1, past: Ints | None = None
    ) -> tuple[Decision, list[str]]:
        """The decision, and notes for the user.

        Args:
            held: Held-out rows of two classes at most.
            groups: (rows,) the machine or the period behind each, if the detector is meant for new ones.
            persistence: For a log, over how many rows a score must last. The threshold is set after that.
            past: For a log, (rows,) how many of the rows just before each are its own past.
        """
        decision, notes = self._on_level(held, groups, persistence, past)
        over_time = held.over_time[(held.labels == 0) & ~np.isnan(held.over_time)]
        if not len(over_time):
            return decision, notes
        assert decision.threshold is not None
        if decision.threshold - decision.typical <= 1e-6 * max(
            abs(decision.typical), 1
        ):  # the level never varied
            decision = replace(decision, threshold=decision.typical + 1, spread=1.0)
        # The views have a margin of their own, which only a lower rate or odder rows can widen.
        limit = within_budget(over_time, decision.rate or 1 - self.percentile / 100)[0]
        return replace(decision, over_time_limit=max(limit, 1.0)), notes

    def for_events(
        self, decision: Decision, held: HeldOut, past: Ints | None, interval: float | None
    ) -> tuple[Decision, str | None]:
        """What `decide` gave for these normal rows, moved to meet `false_events`; see `for_false_events`."""
        require(
            interval and past is not None,
            "threshold.false_events needs dataset=log with a clock of dates, or with dataset.interval.",
        )
        assert interval and past is not None and self.false_events
        scores = decision.lasting(fault_scores(decision.with_residual(held.scores, held.residual)), past)
        return for_false_events(decision, self.false_events, scores, held.over_time, past, interval)

    def _on_level(
        self, held: HeldOut, groups: Ints | None, persistence: int, past: Ints | None
    ) -> tuple[Decision, list[str]]:
        anomaly, normal, notes = held.scores.shape[1] == 1, held.labels == 0, list[str]()
        rate, decision = self.rate(anomaly=anomaly), Decision()
        if rate is not None or anomaly:
            require(normal.any(), "The threshold needs held-out normal rows: add normal rows or groups.")
        if anomaly:
            decision = _on_one_scale(held.take(normal))
            decision = replace(decision, margin=self.margin or 1.0)
        decision = replace(decision, rate=rate, persistence=persistence)
        scores = fault_scores(decision.with_residual(held.scores, held.residual))
        if past is not None:
            scores, settled = decision.lasting(scores, past), past >= persistence // 2
            if (
                settled & normal
            ).any():  # the first rows of a block cannot raise an alarm, so they say nothing
                held, scores, normal = held.take(settled), scores[settled], normal[settled]
                groups = None if groups is None else groups[settled]
        if rate is None and self.method == "fixed":
            return replace(decision, threshold=0.5), notes
        if rate is None:
            if held.labels.sum() >= FEWEST_POSITIVES and normal.any():
                tuned = best_f1(scores, held.labels)
                trusted = self.method == "best_f1" or _is_supported(tuned, scores, held.labels == 1)
                return replace(decision, threshold=tuned if trusted else 0.5), notes
            too_few = (
                f"With under {FEWEST_POSITIVES} faults or no normal row to validate on, the threshold is"
            )
            if not anomaly:
                return replace(decision, threshold=0.5), [f"{too_few} 0.5."]
            notes.append(f"{too_few} percentile {self.percentile:g} of the normal rows' scores.")
            rate = 1 - self.percentile / 100
        threshold, short = within_budget(scores[normal], rate)
        if groups is not None:
            threshold = max(threshold, _for_a_new_group(scores[normal], groups[normal], rate))
        if anomaly:
            threshold += (decision.margin - 1) * max(threshold - decision.typical, 0)
        return replace(decision, threshold=threshold), [*notes, *short]


def periods(rows: int) -> Ints:
    """(rows,) five successive periods of a log. They differ as machines do, and the next one may too."""
    return np.arange(rows) * 5 // rows


def best_f1(scores: Floats, labels: Ints) -> float:
    """The median of the midpoints between scores that tie for the best F1."""
    ranking = Ranking.of(labels == 1, scores)
    lowest = ranking.scores[-1]
    below = np.append(ranking.scores[1:], lowest - max(abs(lowest), 1e-9))
    # Scores that differ only by rounding have no gap that another engine would agree on.
    f1 = np.where(ranking.scores - below > 1e-13, ranking.f1, -1)
    ties = np.flatnonzero(f1 >= f1.max() - 1e-12)
    return float((ranking.scores + below)[ties[len(ties) // 2]] / 2)


def _is_supported(threshold: float, scores: Floats, faults: np.ndarray) -> bool:
    """Whether a tuned threshold's F1 beats that of 0.5 by a standard error, and always alarming by two."""
    tuned, tuned_rows = _f1_and_influence(scores > threshold, faults)
    for rival, errors in (scores > 0.5, 1), (np.ones_like(faults), 2):
        other, other_rows = _f1_and_influence(rival, faults)
        if tuned - other <= errors * np.linalg.norm(tuned_rows - other_rows):
            return False
    return True


def _f1_and_influence(alarms: np.ndarray, faults: np.ndarray) -> tuple[float, Floats]:
    hits, sizes = 2.0 * (alarms & faults), 1.0 * alarms + faults
    f1 = hits.sum() / sizes.sum()
    return f1, (hits - f1 * sizes) / sizes.sum()


def within_budget(normal: Floats, rate: float) -> tuple[float, list[str]]:
    """The lowest of these held-out scores that a new normal row exceeds with probability at most `rate`."""
    rank = int(np.ceil((len(normal) + 1) * (1 - rate) - 1e-9))
    if rank <= len(normal) or not rate:
        return float(np.sort(normal)[min(rank, len(normal)) - 1]), []
    note = (
        f"A false-alarm rate of {rate:g} needs {np.ceil(1 / rate - 1):.0f} held-out normal rows. "
        "There are fewer, so the threshold is their highest score and the rate may be higher."
    )
    return float(normal.max()), [note]


def _on_one_scale(normal: HeldOut) -> Decision:
    """Matches the residual's median and 95th percentile to the model's, so that neither drowns the other."""
    centre, high = np.percentile(normal.scores, [50, 95])
    spread = max(high - centre, 1e-6 * abs(centre), 1e-12)
    if not normal.residual.any():
        return Decision(typical=centre, spread=spread)
    usual, large = np.percentile(normal.residual, [50, 95])
    gain = spread / max(large - usual, 0.5)  # a Mahalanobis distance varies by more, unless it is rounding
    return Decision(typical=centre, spread=spread, residual_gain=gain, residual_offset=centre - gain * usual)


def _for_a_new_group(scores: Floats, groups: Ints, rate: float) -> float:
    """The score that a row of an unseen machine exceeds at this rate.

    A few machines understate how much machines differ. So each row is moved from its own machine's level
    to the levels that Student's t predicts for a new one.
    """
    # The power that makes the scores most nearly Gaussian, so that machines differ by a shift alone.
    power = 1.0
    if 0 < scores.min() < scores.max():
        powers = np.linspace(0.1, 1, 10)
        power = powers[np.argmax([boxcox_llf(each, scores) for each in powers])]
    values = pd.Series(scores**power)
    by_group = values.groupby(groups)
    count, within = by_group.ngroups, (values - by_group.transform("mean")).to_numpy()
    if count < 3 or len(values) < 2 * count:
        return -np.inf
    noise = np.square(within).sum() / (len(values) - count) * (1 / by_group.size()).mean()
    between = np.sqrt(max(by_group.mean().var() - noise, 0) * (1 + 1 / count))
    levels = by_group.mean().mean() + between * stdtrit(count - 1, (np.arange(400) + 0.5) / 400)
    rows = np.sort(within)[np.linspace(0, len(within) - 1, min(len(within), 2000)).astype(int)]
    threshold = np.quantile(np.add.outer(levels, rows), 1 - rate)
    return float(threshold ** (1 / power))
