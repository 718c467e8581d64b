"""Words and small pieces that several sections share."""

from collections.abc import Sequence
from functools import partial

from qexp.reports import plots
from qexp.reports.blocks import Figure
from qexp.reports.cells import Cell
from qexp.reports.naming import counted, grouped, listing
from qexp.reports.style import METRICS

UNPAIRED_NOTE = "* Judged from the two intervals alone, for want of shared folds that vary."
_PANELS = 12


def subject(cell: Cell) -> str:
    """The data and protocol."""
    return f"{cell.data}, {cell.protocol}"


def metric_name(cell: Cell, metric: str) -> str:
    """A metric's name, which with over two classes says that it is a macro mean."""
    return ("macro " if len(cell.summary.classes) > 2 and metric != "accuracy" else "") + METRICS[metric]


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


def who(some: Sequence[Cell], among: Sequence[Cell]) -> str:
    """Some of the cells, in few words: a model stands for all its variants, and a long list by its gaps."""
    everyone = grouped(among, lambda cell: cell.model)

    def names(cells: Sequence[Cell]) -> list[str]:
        return [
            name
            for model, variants in grouped(cells, lambda cell: cell.model).items()
            for name in (
                [model]
                if len(variants) == len(everyone[model])
                else [variants[0].name()]
                if len(variants) == 1
                else [f"{model} ({len(variants)} of {len(everyone[model])} variants)"]
            )
        ]

    members = set(some)
    inside, outside = names(some), names([cell for cell in among if cell not in members])
    if len(inside) > 3 and len(outside) < min(len(inside), 6):
        return f"all but {listing(outside)}" if outside else f"all {len(inside)} models"
    return listing(inside)


def line_figures(title: str, panels: Sequence[plots.Panel], note: str, *, leaking: bool) -> list[Figure]:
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
