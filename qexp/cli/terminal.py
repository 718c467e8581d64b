"""What the terminal shows. Users' text is never read as markup."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from qexp import progress

if TYPE_CHECKING:
    from qexp.evaluation.summary import Scorecard, Summary
    from qexp.tracking.entry import Entry

MOST_ROWS = 40

output = Console(markup=False, highlight=False, emoji=False)
errors = Console(markup=False, highlight=False, emoji=False, stderr=True)
if not output.is_terminal:
    output.width = 1000

_METRICS = {
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "accuracy": "accuracy",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "false_alarm_rate": "false alarms",
}
_REFERENCES = {"constant": 'always "fault"', "mean_square": "mean(x^2)"}


def say(*lines: str) -> None:
    """Print lines, and leave their wrapping to the terminal."""
    output.print("\n".join(lines), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose cells wrap rather than lose text; intervals stay on one line."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name in header:
        table.add_column(name, overflow="fold", no_wrap="[95 %]" in name)
    for row in rows:
        table.add_row(*row)
    output.print(table)


@contextmanager
def counter(total: int, sweep: bool) -> Iterator[Callable[["Entry"], None]]:
    """One bar for a whole sweep or, where the output is a log, a line for each job."""
    if not sweep:
        yield lambda entry: None
        return
    numbers = iter(range(1, 10**9))
    with progress.bar("Jobs", total) as advance:

        def count(entry: "Entry") -> None:
            advance(1)
            if not errors.is_terminal:
                errors.print(
                    f"[{next(numbers)}/{total}] {entry.name}{' failed' * bool(entry.error)}", soft_wrap=True
                )

        yield count


def show_run(entry: "Entry", run_id: str | None) -> None:
    """Each metric with its interval, beside the references on the same folds."""
    summary = entry.summary
    assert summary is not None
    splits = len(summary.choices)
    counts = f"{summary.rows:,} rows, {summary.positives:,} positive{'s' * (summary.positives != 1)}"
    macro = ", macro means" * (len(summary.classes) > 2)
    say(
        "",
        f"{entry.name}: {counts}, {splits} test fold{'s' * (splits > 1)}{macro}",
        "",
    )
    names = [name for name in _METRICS if summary.positives or name in summary.model.metrics]
    show_table(
        [
            "",
            f"{entry.params['model']}\n[95 %]",
            *(_REFERENCES.get(name, name) for name in summary.references),
        ],
        [
            [
                _METRICS[name],
                _estimate(summary.model, name),
                *(_mean(card, name) for card in summary.references.values()),
            ]
            for name in names
        ],
    )
    _show_noise(summary, entry.params["noise.placement"])
    say("", *(f"Note: {note}" for note in summary.notes))
    if run_id:
        scoring = f"; `qexp predict {run_id[:8]} FILE --out CSV` scores new rows" * (
            entry.tags["qexp.detector"] == "true"
        )
        say(f"Run {run_id}, fitted in {summary.fit_seconds:.2g} s a fold.", f"`qexp ui` opens it{scoring}.")


def show_sweep(entries: Sequence["Entry"]) -> None:
    """A line for each job, unless there are too many."""
    rows = [_sweep_row(entry.name, entry.summary) for entry in entries if entry.summary]
    if rows and len(entries) <= MOST_ROWS:
        say("")
        show_table(["job", "faults", "F1 [95 %]", "ROC\nAUC", 'F1 always\n"fault"', "F1 of\nbaseline"], rows)
        say("The baseline is logistic regression, or for an anomaly model the Mahalanobis distance.")
    say("", f"`qexp report {shlex.quote(entries[0].experiment)} --out report` writes the tables and figures.")


def show_failures(failures: Sequence["Entry"], sweep: bool) -> None:
    """Each cause once, with the jobs that it stopped."""
    causes = defaultdict(list)
    for entry in failures:
        causes[entry.error].append(entry.name)
    if sweep and failures:
        errors.print(f"\n{len(failures)} job{'s' * (len(failures) > 1)} failed:")
    for cause, names in causes.items():
        errors.print("\n".join([f"qexp: {cause}", *(f"  {name}" for name in names if sweep)]), soft_wrap=True)


def _sweep_row(name: str, summary: "Summary") -> list[str]:
    baseline = "logistic" if "logistic" in summary.references else "mahalanobis"
    return [
        name,
        f"{summary.positives:,}",
        _estimate(summary.model, "f1"),
        _mean(summary.model, "roc_auc"),
        _mean(summary.references["constant"], "f1"),
        _mean(summary.references[baseline], "f1"),
    ]


def _show_noise(summary: "Summary", placement: str) -> None:
    metric, rows = "f1" if summary.positives else "false_alarm_rate", defaultdict(list)
    for point in summary.noise:
        rows[point.channel].append(_mean(point, metric))
    if rows:
        say("")
        strengths = dict.fromkeys(f"{point.strength:g}" for point in summary.noise)
        show_table(
            [f"{_METRICS[metric]}, {placement} noise", *strengths],
            [[name, *row] for name, row in rows.items()],
        )


def _mean(card: "Scorecard", metric: str) -> str:
    return f"{card.metrics[metric].mean:.3f}" if metric in card.metrics else "undefined"


def _estimate(card: "Scorecard", metric: str) -> str:
    estimate = card.metrics.get(metric)
    return _mean(card, metric) + (f" [{estimate.low:.2f}, {estimate.high:.2f}]" if estimate else "")
