"""Which sections a report has, and in what order."""

from datetime import UTC, datetime
from pathlib import Path

from qexp.reports.page import write_page
from qexp.reports.sections import (
    anomaly,
    benchmark,
    circuits,
    controls,
    coverage,
    leakage,
    learning,
    monitoring,
    noise,
    paper,
    ranks,
    results,
    robustness,
    series,
    standard_models,
    sweeps,
    time_series,
)
from qexp.reports.study import Study
from qexp.wording import counted

# A section that only some sweeps have is what such a sweep was run for, so it goes before the plain scores.
_SECTIONS = (
    benchmark,
    standard_models,
    time_series,
    series,
    sweeps,
    learning,
    monitoring,
    noise,
    robustness,
    anomaly,
    controls,
    results,
    paper,
    leakage,
    ranks,
    circuits,
    coverage,
)
_FOOTNOTE = (
    "“Beats”, “falls behind”, “higher” and “lower” mean a difference at the 5 % level, after Holm's "
    "adjustment where several models are asked the same question. Brackets hold 95 % intervals, which are "
    "not adjusted."
)


def write(title: str, study: Study, out: Path) -> list[Path]:
    """See `qexp.reports.write_report`."""
    sections = {module: module.section(study) for module in _SECTIONS}
    facts = [
        counted(len(study.finished), "run"),
        counted(len({cell.model for cell in study.cells}), "model"),
        counted(len({cell.data for cell in study.cells}), "data set"),
    ]
    if newest := max((record.started for record in [*study.finished, *study.failed]), default=None):
        facts.append(f"newest {datetime.fromtimestamp(newest / 1000, UTC):%Y-%m-%d %H:%M} UTC")
    others = [sections[module] for module in _SECTIONS if module not in (results, coverage)]
    openings = [("Verdict", [sections[results]]), ("Findings", [sections[coverage], *others])]
    return write_page(title, facts, list(sections.values()), out, footnote=_FOOTNOTE, openings=openings)
