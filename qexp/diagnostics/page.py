"""A diagnosis as the sections of a page: for each question its answer, its figure and their numbers."""

from collections.abc import Sequence
from functools import partial

from qexp.diagnostics import figures, findings
from qexp.diagnostics.diagnosis import IDLE
from qexp.diagnostics.review import Review
from qexp.diagnostics.surrogates import QUERIES
from qexp.reports.blocks import Figure, Finding, ReportTable, Section, Value
from qexp.reports.style import HEADINGS


def sections(found: Review, control: Sequence[str] = ()) -> list[Section]:
    """One for each question. A classical kernel is asked only the third.

    Args:
        control: Sentences on how to run the table of engineered labels.
    """
    task = _task(found, control)
    return [task] if found.trainability is None else [_training(found), _imitation(found), task, _cost(found)]


def _section(question: str, sentences: Sequence[str], blocks: list[ReportTable | Figure]) -> Section:
    return Section(question, sentences[0], blocks, [Finding(question, sentences)])


def _training(found: Review) -> Section:
    own, blocks = found.trainability, list[ReportTable | Figure]()
    assert own is not None
    if own.own.variance > IDLE:
        note = "" if found.kernel else "Weights are drawn from [0, 2π], and idle ones are left out. "
        if len(own.signals) > 1:
            note += "Other widths use the same rows, with components dropped or repeated."
        columns = ["Qubits", "Variance", "Shots", "Value with the nearest row"][: 4 if found.kernel else 3]
        rows: list[list[Value]] = [
            [qubits, *(None if value is None else f"{value:.3g}" for value in each[: len(columns) - 1])]
            for qubits, each in own.signals.items()
        ]
        blocks.append(Figure("The signal to learn from", partial(figures.signal, own), note))
        blocks.append(ReportTable("The signal at each width", columns, rows, folded=True))
    return _section("Will it train?", findings.will_it_train(own, found.losses), blocks)


def _imitation(found: Review) -> Section:
    assert found.imitation is not None
    note = (
        f"Each fold's surrogate learns from the circuit's outputs at {QUERIES:,} points, and sees no label."
    )
    if found.imitation.spectrum is not None:
        note += " The spectrum is that of the first fold's measured values, averaged over up to eight inputs."
    figure = Figure("The surrogate against the circuit", partial(figures.imitation, found.imitation), note)
    return _section("Can a classical model imitate it?", findings.can_it_be_imitated(found), [figure])


def _task(found: Review, control: Sequence[str]) -> Section:
    blocks: list[ReportTable | Figure] = []
    if found.engineered is not None:
        draw = partial(figures.engineered, found.engineered.model)
        blocks.append(Figure("Scores on engineered labels", draw, "Bars are 95 % intervals. Chance is 0.5."))
    sentences = [*findings.is_there_a_task(found), *control]
    return _section("Is there any task on these inputs where it wins?", sentences, blocks)


def _cost(found: Review) -> Section:
    cost, blocks = found.device, list[ReportTable | Figure]()
    if cost is not None and cost.by_shots:
        metrics = [name for name in ("roc_auc", "f1", "false_alarm_rate") if name in found.model.scores]
        rows: list[list[Value]] = [
            [
                f"{shots:,}" if shots else "endless",
                *(own.scores[name] for name in metrics),
                round(findings.device_seconds(1000 * cost.scoring, shots)) if shots else None,
            ]
            for shots, own in cost.by_shots.items()
        ]
        columns = ["Shots", *(HEADINGS[name] for name in metrics), "Seconds for 1,000 rows"]
        note = (
            "Thresholds are those of the fits without errors. training.noise=threshold would set them anew."
        )
        draw = partial(figures.shots, cost, found.model)
        blocks.append(Figure("Score against shots", draw, "The band is a 95 % interval."))
        blocks.append(ReportTable("Scores and device time", columns, rows, note))
    return _section("What would it cost on a device?", findings.what_would_it_cost(found), blocks)
