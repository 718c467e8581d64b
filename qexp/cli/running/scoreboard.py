"""The scores of a run or a sweep, as the terminal shows them."""

import shlex
import textwrap
from collections import defaultdict
from collections.abc import Sequence

from qexp.cli.scoring.alarm_table import ALWAYS, show_alarms, show_lead_times
from qexp.cli.terminal import errors, output, say, show_table
from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.summary import Scorecard, Summary
from qexp.evaluation.verdict import confounding, is_detected
from qexp.evaluation.verdict.contenders import Contender
from qexp.tracking.outcome import Outcome
from qexp.wording import counted

MOST_ROWS, MOST_INPUTS = 40, 30

_COMPARED = ("f1", "roc_auc", "pr_auc", "false_alarm_rate")


def show_run(outcome: Outcome, run_id: str | None) -> None:
    """What the model saw, its metrics, the references on the same folds and, last, the verdict."""
    summary = outcome.summary
    assert summary is not None
    counts = [counted(summary.rows, "row"), counted(summary.positives, "positive")]
    counts.append(counted(len(summary.choices), "test fold"))
    if len(summary.classes) > 2:
        counts.append("macro means")
    say("")
    _paragraphs(f"{outcome.name}: {', '.join(counts)}", *_setting(summary))
    say("")
    names = [name for name in METRICS if name in summary.model.metrics]
    show_table(
        ["", f"{outcome.params['model']} [95 %]"],
        [[METRICS[name].label, _estimate(summary.model, name)] for name in names],
    )
    _show_references(summary, [name for name in _COMPARED if name in names])
    if summary.alarms:
        say("")
        show_alarms({outcome.params["model"]: summary.alarms["model"], ALWAYS: summary.alarms["constant"]})
        show_lead_times(summary.lead_times)
    _show_noise(summary, outcome.params["noise.placement"])
    say("")
    _paragraphs(*(f"Note: {note}" for note in summary.notes))
    if run_id:
        say(f"Run {run_id}, fitted in {summary.fit_seconds:.2g} s a fold.")
        if outcome.tags.get("qexp.detector") == "true":
            say(f"`qexp ui` opens it; `qexp predict {run_id[:8]} FILE --out CSV` scores new rows.")
        else:
            say("`qexp ui` opens it.")
    if summary.verdict:
        say("", "Verdict")
        _paragraphs(*summary.verdict, first="- ")


def show_sweep(outcomes: Sequence[Outcome]) -> None:
    """A line for each job, unless there are too many."""
    rows = [_sweep_row(outcome.name, outcome.summary) for outcome in outcomes if outcome.summary]
    if rows and len(outcomes) <= MOST_ROWS:
        say("")
        show_table(["job", "F1 [95 %]", "ROC\nAUC", "best ref.\nF1", "fault\ndetected"], rows)
        _paragraphs(
            "A fault is detected if the model or a classical reference is clearly above chance. It is "
            "unclear if a class comes from only one or two episodes, machines or recordings."
        )
    command = f"qexp report {shlex.quote(outcomes[0].experiment)} --out report"
    say("", f"`{command}` writes the verdict, tables and figures.")


def show_best(outcomes: Sequence[Outcome]) -> None:
    """What an optimising sweeper has found, so that nobody picks a job by the table's test scores."""
    scores = [(each.summary.validation_score, each.name) for each in outcomes if each.summary]
    if scored := [(score, name) for score, name in scores if score is not None]:
        score, name = max(scored)
        say(
            f"Best on validation rows, with {score:.3f}: {name}.",
            "A fold's validation rows are other folds' test rows, so its test scores are a little high. "
            "To avoid that, tune inside each fold, as in 'model.C={log:[0.1,100]}'.",
        )


def show_failures(failures: Sequence[Outcome], sweep: bool) -> None:
    """Each cause once, with the jobs that it stopped."""
    causes = defaultdict(list)
    for outcome in failures:
        causes[outcome.error].append(outcome.name)
    if sweep and failures:
        errors.print(f"\n{counted(len(failures), 'job')} failed:")
    for cause, names in causes.items():
        errors.print("\n".join([f"qexp: {cause}", *(f"  {name}" for name in names if sweep)]), soft_wrap=True)


def _paragraphs(*texts: str, first: str = "") -> None:
    """Broken between words at the terminal's width. In a log, each is one line."""
    width = min(output.width, 100) if output.is_terminal else 10**6
    for text in texts:
        say(*textwrap.wrap(text, width, initial_indent=first, subsequent_indent="  ", break_on_hyphens=False))


def _setting(summary: Summary) -> list[str]:
    """The inputs, what the model sees of them, and the split."""
    lines = []
    if summary.inputs:
        names = ", ".join(summary.inputs[:MOST_INPUTS])
        if len(summary.inputs) > MOST_INPUTS:
            names += f" and {len(summary.inputs) - MOST_INPUTS:,} more, which summary.json lists"
        lines.append(f"{counted(len(summary.inputs), 'input')}: {names}.")
    if summary.directions is not None and summary.kept_variance is not None:
        directions = counted(summary.directions, "direction")
        lines.append(
            f"The model sees {directions}, with {100 * summary.kept_variance:.1f} % of the variance."
        )
    elif summary.directions is not None:
        lines.append(f"The model sees {counted(summary.directions, 'direction')}.")
    elif summary.inputs:
        lines.append("The model sees every direction, with all of the variance.")
    if summary.evidence is not None:
        protocol = f"protocol={summary.protocol}. " if summary.protocol else ""
        lines.append(protocol + summary.evidence.split)
    return lines


def _show_references(summary: Summary, metrics: list[str]) -> None:
    rows = []
    for name, card in summary.references.items():
        sees = (
            "components"
            if name.endswith("_reduced") or name in ("mean_square", "untrained")
            else "all inputs"
        )
        named = ['always "fault"', ""] if name == "constant" else [name, sees]
        rows.append([*named, *(_mean(card, metric) for metric in metrics)])
    if rows:
        say("")
        show_table(["reference", "sees", *(METRICS[metric].label for metric in metrics)], rows)


def _sweep_row(name: str, summary: Summary) -> list[str]:
    rival = Contender.of(summary).baseline("f1")
    detected = "no verdict"
    if not summary.leaking and "roc_auc" in summary.model.metrics:
        detected = "yes" if is_detected(summary) else "no"
        if confounding(summary):
            detected = "unclear"
    best = f"{rival.mean('f1'):.3f}" if rival else "undefined"
    return [name, _estimate(summary.model, "f1"), _mean(summary.model, "roc_auc"), best, detected]


def _show_noise(summary: Summary, placement: str) -> None:
    metric, rows = "f1" if summary.positives else "false_alarm_rate", defaultdict(list)
    for point in summary.noise:
        rows[point.channel].append(_mean(point, metric))
    if rows:
        say("")
        strengths = dict.fromkeys(f"{point.strength:g}" for point in summary.noise)
        show_table(
            [f"{METRICS[metric].label}, {placement} noise", *strengths],
            [[name, *row] for name, row in rows.items()],
        )


def _mean(card: Scorecard, metric: str) -> str:
    return f"{card.metrics[metric].mean:.3f}" if metric in card.metrics else "undefined"


def _estimate(card: Scorecard, metric: str) -> str:
    estimate = card.metrics.get(metric)
    return _mean(card, metric) + (f" [{estimate.low:.2f}, {estimate.high:.2f}]" if estimate else "")
