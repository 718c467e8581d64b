"""The scores of a run or a sweep, as the terminal shows them."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from qexp.cli.terminal import errors, say, show_table
from qexp.evaluation.summary import Scorecard, Summary
from qexp.tracking.outcome import Outcome
from qexp.wording import METRIC_LABELS

MOST_ROWS = 40

_REFERENCES = {"constant": 'always "fault"', "mean_square": "mean(x^2)"}


def show_run(outcome: Outcome, run_id: str | None) -> None:
    """Each metric with its interval, beside the references on the same folds."""
    summary = outcome.summary
    assert summary is not None
    splits = len(summary.choices)
    counts = f"{summary.rows:,} rows, {summary.positives:,} positive{'s' * (summary.positives != 1)}"
    macro = ", macro means" * (len(summary.classes) > 2)
    say(
        "",
        f"{outcome.name}: {counts}, {splits} test fold{'s' * (splits > 1)}{macro}",
        "",
    )
    names = [name for name in METRIC_LABELS if summary.positives or name in summary.model.metrics]
    show_table(
        [
            "",
            f"{outcome.params['model']}\n[95 %]",
            *(_REFERENCES.get(name, name) for name in summary.references),
        ],
        [
            [
                METRIC_LABELS[name],
                _estimate(summary.model, name),
                *(_mean(card, name) for card in summary.references.values()),
            ]
            for name in names
        ],
    )
    _show_noise(summary, outcome.params["noise.placement"])
    say("", *(f"Note: {note}" for note in summary.notes))
    if run_id:
        scoring = f"; `qexp predict {run_id[:8]} FILE --out CSV` scores new rows" * (
            outcome.tags["qexp.detector"] == "true"
        )
        say(f"Run {run_id}, fitted in {summary.fit_seconds:.2g} s a fold.", f"`qexp ui` opens it{scoring}.")


def show_sweep(outcomes: Sequence[Outcome]) -> None:
    """A line for each job, unless there are too many."""
    rows = [_sweep_row(outcome.name, outcome.summary) for outcome in outcomes if outcome.summary]
    if rows and len(outcomes) <= MOST_ROWS:
        say("")
        show_table(["job", "faults", "F1 [95 %]", "ROC\nAUC", 'F1 always\n"fault"', "F1 of\nbaseline"], rows)
        say("The baseline is logistic regression, or for an anomaly model the Mahalanobis distance.")
    say(
        "", f"`qexp report {shlex.quote(outcomes[0].experiment)} --out report` writes the tables and figures."
    )


def show_failures(failures: Sequence[Outcome], sweep: bool) -> None:
    """Each cause once, with the jobs that it stopped."""
    causes = defaultdict(list)
    for outcome in failures:
        causes[outcome.error].append(outcome.name)
    if sweep and failures:
        errors.print(f"\n{len(failures)} job{'s' * (len(failures) > 1)} failed:")
    for cause, names in causes.items():
        errors.print("\n".join([f"qexp: {cause}", *(f"  {name}" for name in names if sweep)]), soft_wrap=True)


def _sweep_row(name: str, summary: Summary) -> list[str]:
    baseline = next(name for name in summary.references if name != "constant")
    return [
        name,
        f"{summary.positives:,}",
        _estimate(summary.model, "f1"),
        _mean(summary.model, "roc_auc"),
        _mean(summary.references["constant"], "f1"),
        _mean(summary.references[baseline], "f1"),
    ]


def _show_noise(summary: Summary, placement: str) -> None:
    metric, rows = "f1" if summary.positives else "false_alarm_rate", defaultdict(list)
    for point in summary.noise:
        rows[point.channel].append(_mean(point, metric))
    if rows:
        say("")
        strengths = dict.fromkeys(f"{point.strength:g}" for point in summary.noise)
        show_table(
            [f"{METRIC_LABELS[metric]}, {placement} noise", *strengths],
            [[name, *row] for name, row in rows.items()],
        )


def _mean(card: Scorecard, metric: str) -> str:
    return f"{card.metrics[metric].mean:.3f}" if metric in card.metrics else "undefined"


def _estimate(card: Scorecard, metric: str) -> str:
    estimate = card.metrics.get(metric)
    return _mean(card, metric) + (f" [{estimate.low:.2f}, {estimate.high:.2f}]" if estimate else "")
