"""Tables, statistics, figures and the HTML report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qexp.evaluation.summary import Record
    from qexp.reports.plan import Axes


def write_report(
    title: str,
    records: Sequence["Record"],
    out: Path,
    *,
    planned: "Axes | Sequence[Axes]",
    metric: str | None = None,
) -> list[Path]:
    """Write `index.html`, with each table as CSV and LaTeX and each figure as SVG and PDF, into a folder.

    Args:
        title: The page's heading.
        records: Finished and failed jobs, of any mix of settings.
        out: The folder. Other files in it stay as they are.
        planned: For each swept setting, the values that were meant to run in every combination; or a list
            of such grids, for sweeps that were not crossed with each other.
        metric: What to rank, test and draw the models by, such as `pr_auc`. By default that is F1 for
            classifiers and ROC AUC for anomaly models.

    Returns:
        The files written, `index.html` first.
    """
    from qexp.reports.report import write
    from qexp.reports.study import Study

    return write(title, Study.of(records, planned, metric=metric), out)
