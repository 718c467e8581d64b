"""Puts the sections together and writes the report's files."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qexp.atomic import atomic
from qexp.evaluation.summary import Record
from qexp.reports import export
from qexp.reports.blocks import MISSING, Figure, Leaking, ReportTable, Score, Section, text
from qexp.reports.naming import counted
from qexp.reports.plan import Axes
from qexp.reports.sections import (
    anomaly,
    circuits,
    controls,
    coverage,
    leakage,
    noise,
    paper,
    ranks,
    results,
    robustness,
    sweeps,
)
from qexp.reports.study import Study
from qexp.reports.style import LEAK_WARNING

# A section that only some sweeps have is what such a sweep was run for, so it goes before the plain scores.
_SECTIONS = (sweeps, noise, robustness, anomaly, controls, results, paper, leakage, ranks, circuits, coverage)
_FIRST_FINDINGS = (coverage, results)
# What the page shows of a section. Every table is written whole as CSV and LaTeX, whatever its size.
_LIMITS = {"figures": 12, "tables": 60, "rows": 150, "findings": 10, "sentences": 8}


def write(title: str, records: Sequence[Record], out: Path, planned: Axes | Sequence[Axes]) -> list[Path]:
    """See `qexp.reports.write_report`."""
    study = Study.of(records, planned)
    sections = {module: module.section(study) for module in _SECTIONS}
    files: dict[str, bytes] = {}
    used: Counter[str] = Counter()
    parts = [_publish(section, files, used) for section in sections.values() if section.blocks]
    newest = max((record.started for record in records), default=None)
    files["index.html"] = (
        _environment()
        .get_template("report.html")
        .render(
            title=title,
            facts=[
                counted(len(study.finished), "run"),
                counted(len({cell.model for cell in study.cells}), "model"),
                counted(len({cell.data for cell in study.cells}), "data set"),
                *(
                    [f"newest {datetime.fromtimestamp(newest / 1000, UTC):%Y-%m-%d %H:%M} UTC"]
                    if newest
                    else []
                ),
            ],
            summaries=[
                (sections[module], _slug(sections[module].title))
                for module in dict.fromkeys((*_FIRST_FINDINGS, *_SECTIONS))
            ],
            parts=parts,
        )
        .encode(errors="replace")
    )
    # The page goes last, so that it never links to a file that is not there yet.
    for name, content in files.items():
        with atomic(out / name) as draft:
            draft.write_bytes(content)
    return [out / "index.html", *(out / name for name in files if name != "index.html")]


def _publish(section: Section, files: dict[str, bytes], used: Counter[str]) -> dict:
    """Add a section's tables and figures to `files`, and give what the page needs to show them."""

    def stem(folder: str, block: ReportTable | Figure) -> str:
        name = f"{folder}/{_slug(block.title)}"
        name += "-leaking" if block.leaking and "leaking" not in name else ""
        used[name] += 1
        return name if used[name] == 1 else f"{name}_{used[name]}"

    shown, counts = [], Counter[str]()
    for block in section.blocks:
        kind = "tables" if isinstance(block, ReportTable) else "figures"
        counts[kind] += 1
        room = counts[kind] <= _LIMITS[kind]
        if isinstance(block, ReportTable):
            name = stem(kind, block)
            files |= {f"{name}.csv": export.to_csv(block), f"{name}.tex": export.to_latex(block)}
            shown += [{"table": block, "file": name}] * room
        elif room:
            name = stem(kind, block)
            files[f"{name}.svg"] = drawing = block.draw()
            shown.append({"figure": block, "file": name, "data": b64encode(drawing).decode()})
    beyond = {kind: max(counts[kind] - _LIMITS[kind], 0) for kind in ("tables", "figures")}
    return {"section": section, "anchor": _slug(section.title), "blocks": shown, "beyond": beyond}


def _slug(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower())[:100].strip("-")


def _group_starts(table: ReportTable) -> list[int]:
    return list(accumulate(span for _, span in export.head_groups(table)))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("qexp.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(limits=_LIMITS, leak_warning=LEAK_WARNING, missing=MISSING)
    environment.filters.update(
        text=text, head_groups=export.head_groups, textual=export.textual, group_starts=_group_starts
    )
    environment.tests.update(leaking=lambda v: isinstance(v, Leaking), score=lambda v: isinstance(v, Score))
    return environment
