"""Words and small pieces that several sections share."""

from collections.abc import Mapping, Sequence
from functools import partial

from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.verdict.contenders import best_of
from qexp.reports import plots
from qexp.reports.blocks import Figure
from qexp.reports.cells import Cell
from qexp.reports.lines import Line, Panel
from qexp.wording import counted

UNPAIRED_NOTE = "* Judged from the two intervals alone, for want of shared folds that vary."
KINDS = {"classification": "classifiers", "anomaly": "anomaly models"}
_PANELS = 12


def subject(cell: Cell) -> str:
    """The data and protocol."""
    return f"{cell.data}, {cell.protocol}"


def positive_share(cell: Cell) -> float:
    """The share of faults among the test rows; with over two classes, a class's mean share."""
    counts = cell.confusion.sum(axis=1)
    return 1 / len(counts) if len(counts) > 2 else float(counts[1:].sum() / counts.sum())


def sample_note(cell: Cell) -> str:
    """How many rows and positives there are, and what random flagging scores."""
    summary, counts = cell.summary, cell.confusion.sum(axis=1)
    rows = counted(summary.rows, "row")
    if len(summary.classes) > 2:
        return f"{rows} in {len(summary.classes)} classes. Scores other than accuracy are macro means."
    if not summary.positives:
        return f"{rows}, none labelled as a fault, so only false alarms can be measured."
    part = counts.sum() < summary.rows or cell.leaking
    tested = f" (all test sets: {counts.sum():,.0f} and {counts[1:].sum():,.0f})" if part else ""
    return (
        f"{rows}, {counted(summary.positives, 'positive')}{tested}. Random flagging scores "
        f"precision and PR AUC {positive_share(cell):.3f}, and ROC AUC 0.5."
    )


def score_line(series: str, cells: Mapping[float, Cell] | Mapping[int, Cell], metric: str) -> Line:
    """Each cell's score, with its interval, at its own x."""
    scores = [cell.scores[metric] for cell in cells.values()]
    return Line(
        series, list(cells), [s.mean for s in scores], [s.low for s in scores], [s.high for s in scores]
    )


def baseline_line(
    columns: Mapping[float, Sequence[Cell]] | Mapping[int, Sequence[Cell]], metric: str
) -> Line | None:
    """At each x, the best classical reference that was scored beside any of the cells there."""
    best = {
        float(x): top
        for x, cells in columns.items()
        if (top := best_of(filter(None, (cell.baseline(metric) for cell in cells)), metric))
    }
    return score_line("best classical reference", best, metric) if best else None


def constant_line(cell: Cell, places: Sequence[float], metric: str) -> Line | None:
    """The level of always saying "fault", from the first place to the last."""
    constant = cell.references.get("constant")
    if constant is None or metric not in constant.scores or METRICS[metric].lower_is_better:
        return None
    return Line("constant predictor", [min(places), max(places)], [constant.scores[metric].mean] * 2)


def line_figures(title: str, panels: Sequence[Panel], note: str, *, leaking: bool) -> list[Figure]:
    """The panels, over as many figures as they need to stay readable."""
    pages = -(-len(panels) // _PANELS)
    size = -(-len(panels) // pages) if pages else 1
    return [
        Figure(
            title + (f", part {page + 1}" if pages > 1 else ""),
            partial(plots.lines, panels[page * size : (page + 1) * size], leaking=leaking),
            note,
            leaking,
        )
        for page in range(pages)
        if page * size < len(panels)
    ]
