"""Every model's scores with their intervals, and the tests between models."""

from collections.abc import Mapping, Sequence
from functools import partial

from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.verdict.comparison import Comparison, compared
from qexp.evaluation.verdict.contenders import metric_name
from qexp.evaluation.verdict.sentences import sentences
from qexp.grouping import grouped
from qexp.reports import plots
from qexp.reports.blocks import MISSING, Figure, Finding, ReportTable, Section, Value
from qexp.reports.captions import KINDS, UNPAIRED_NOTE, sample_note, subject
from qexp.reports.cells import Cell, boards, trusted
from qexp.reports.curves import roc_figures
from qexp.reports.naming import Params, describe, under
from qexp.reports.sections import learning
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS

_BARS, _CLASSES, _MOST_BOARDS_WITH_CURVES = 40, 20, 3


def section(study: Study) -> Section:
    """A figure, a table of scores and a table of tests for each data set and protocol."""
    result = Section(
        "Scores",
        "Each score is a mean over test folds and seeds, with its 95 % interval. Two models are compared by "
        "a paired test on the rows that both were scored on, with Holm's adjustment within each question. "
        "“Undecided” means that these rows cannot separate the two, not that they are equal.",
    )
    # The shorter steps of a learning curve have a section of their own, and no verdict.
    steps = {cell for curve in learning.curves(study.clean) for cell in curve[:-1]}
    sound = set(trusted(study.clean)) - steps
    gaps = grouped(study.gaps, lambda gap: gap.get("dataset"))
    shown = sum(board[0] in sound for board in boards(study.clean))
    for board in boards(study.clean):
        held, main = _comparisons(board), board[0] in sound
        if main:
            result.blocks.extend(_figures(board, held, curves=shown <= _MOST_BOARDS_WITH_CURVES))
        result.blocks.append(_scores(board, held, _absent(board[0], gaps), folded=not main))
        for comparison in held:
            kind = f", {KINDS[comparison.best.summary.task]}" if len(held) > 1 else ""
            name = subject(board[0]) + kind
            if comparison.chance:
                result.blocks.append(_tests(name, comparison))
            if main:
                result.findings.append(Finding(name, sentences(comparison), board[0].leaking))
        if main and not held and board[0].summary.verdict:  # nothing but controls, or the constant predictor
            result.findings.append(
                Finding(f"{subject(board[0])}, {board[0].name()}", board[0].summary.verdict)
            )
    return result


def _comparisons(board: Sequence[Cell]) -> list[Comparison[Cell]]:
    """A model that sees fault labels is no fair rival to one that does not."""
    models = [cell for cell in board if cell.control == "none" and cell.model != "constant"]
    # A reference on all inputs repeats a model of its name, unless that was given only components.
    run = {cell.model for cell in board if cell.control == "none" and cell.summary.directions is None}
    kinds = grouped(models, lambda cell: (cell.summary.task, cell.metric))
    return [
        compared(cells, metric, run if len(models) > 1 else ())
        for (_, metric), cells in kinds.items()
        if metric in cells[0].scores
    ]


def _figures(board: Sequence[Cell], held: Sequence[Comparison[Cell]], *, curves: bool) -> list[Figure]:
    first = board[0]
    anomaly = any(cell.summary.task == "anomaly" for cell in board)
    metric = first.metric_or("roc_auc" if anomaly else "f1")
    constant = first.references.get("constant")
    chances = {
        name: constant.mean(name) if constant and not METRICS[name].lower_is_better else None
        for name in (metric, "pr_auc" if metric == "roc_auc" else "roc_auc")
        if name == metric or name in first.scores
    }
    models = [cell for cell in board if cell.control == "none" and cell.model != "constant"] or list(board)
    ranked = [*models, *(cell for cell in _references(held) if cell.model != "constant")]
    for cells in (models, ranked):
        cells.sort(key=lambda cell: cell.mean(metric) or 0, reverse=not METRICS[metric].lower_is_better)
    note = f"The best {_BARS} of {len(ranked):,} are drawn." if len(ranked) > _BARS else ""
    draw = partial(plots.bars, ranked[:_BARS], chances)
    figures = [Figure(f"{subject(first)}: models by {METRICS[metric].label}", draw, note, first.leaking)]
    if curves and not anomaly:  # the section on anomaly detection has the others
        figures += roc_figures(models)
    size = len(first.confusion)
    if 2 < size <= _CLASSES or (size == 2 and len(models) == 1):
        leaders = {cell.quantum: cell for cell in reversed(models)}.values()
        draw = partial(plots.matrices, [([cell.name()], cell) for cell in leaders], columns=2)
        note = "Test rows, as a mean over seeds."
        if len(leaders) > 1:
            note += " The best model of each kind."
        figures.append(Figure(f"{subject(first)}: confusion matrix", draw, note, first.leaking))
    return figures


def _references(held: Sequence[Comparison[Cell]]) -> list[Cell]:
    return list({cell.model: cell for comparison in held for cell in comparison.references}.values())


def _absent(cell: Cell, gaps: Mapping[str | None, Sequence[Params]]) -> list[str]:
    """Names for the planned cells that are missing from a cell's data and protocol."""
    place = ("dataset", "protocol")
    return [
        describe(
            gap.get("model", cell.model),
            {k: v for k, v in gap.items() if k != "model" and not under(k, place)},
        )
        for gap in (*gaps.get(cell.params["dataset"], ()), *gaps.get(None, ()))
        if all(value == cell.params.get(key) for key, value in gap.items() if under(key, place))
    ]


def _scores(
    board: Sequence[Cell], held: Sequence[Comparison[Cell]], absent: Sequence[str], *, folded: bool
) -> ReportTable:
    metrics = [metric for metric in HEADINGS if any(metric in cell.scores for cell in board)]
    references = _references(held)
    rows: list[list[Value]] = [
        [
            cell.name(),
            None if cell.is_reference else cell.encoding,
            len(cell.runs),
            *map(cell.scores.get, metrics),
        ]
        for cell in (*board, *references)
    ]
    rows += [[name, MISSING, 0, *[None] * len(metrics)] for name in absent]
    note = sample_note(board[0])
    if evidence := board[0].summary.evidence:
        note += f" {evidence.split}"
    if references:
        note += " A reference was scored beside a model, on its folds."
    if any(cell.model.endswith("_reduced") for cell in references):
        note += " One whose name ends in _reduced saw the model's components in place of all inputs."
    columns = ["Model", "Encoding", "Seeds", *(HEADINGS[metric] for metric in metrics)]
    return ReportTable(
        f"{subject(board[0])}: scores", columns, rows, note, board[0].leaking, folded or len(rows) > 15
    )


def _tests(name: str, comparison: Comparison[Cell]) -> ReportTable:
    questions = {
        "Against the constant predictor": comparison.over_constant,
        f"Against the best classical: {comparison.rival and comparison.rival.name()}": comparison.over_rival,
        f"Against the best of all: {comparison.best.name()}": comparison.under_best,
    }
    questions = {question: tests for question, tests in questions.items() if tests}
    rows: list[list[Value]] = [[cell.name()] for cell in comparison.models]
    for tests in questions.values():
        for row, cell in zip(rows, comparison.models, strict=True):
            row += [test.change, test.p, test.verdict] if (test := tests.get(cell)) else [None] * 3
    paired = all(test.paired for tests in questions.values() for test in tests.values())
    return ReportTable(
        f"{name}: tests of {metric_name(comparison.best, comparison.metric)}",
        ["Model", *((question, part) for question in questions for part in ("Change", "Holm p", "Verdict"))],
        rows,
        f"{sample_note(comparison.best)} {'' if paired else UNPAIRED_NOTE}".strip(),
        comparison.best.leaking,
        folded=len(rows) > 3,
    )
