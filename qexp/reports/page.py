"""Writes sections as a page, with the files of their tables and figures beside it."""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from qexp.atomic import atomic
from qexp.evaluation.scores.values import Score
from qexp.reports import export
from qexp.reports.blocks import MISSING, Figure, Leaking, ReportTable, Section, text
from qexp.reports.latex import to_latex
from qexp.reports.style import LEAK_WARNING
from qexp.wording import counted

# What the page shows of a section. Every table is written whole as CSV and LaTeX, whatever its size.
_LIMITS = {"figures": 12, "tables": 60, "rows": 150, "findings": 10, "sentences": 8}


def write_page(
    title: str,
    facts: Sequence[str],
    sections: Sequence[Section],
    out: Path,
    *,
    kind: str = "report",
    footnote: str = "",
    openings: Sequence[tuple[str, Sequence[Section]]] = (),
) -> list[Path]:
    """Write `index.html`, with each table as CSV and LaTeX and each figure as SVG and PDF.

    Args:
        facts: A few words each, for the line under the title.
        kind: What the page calls itself, after "qexp".
        footnote: It follows the findings.
        openings: The headings that open the page, each with the sections whose findings stand under it.
            By default all findings stand under "Findings".

    Returns:
        The files written, `index.html` first.
    """
    files: dict[str, bytes] = {}
    used: Counter[str] = Counter()
    parts = [_publish(section, files, used) for section in sections if section.blocks]
    filled = [
        (heading, own)
        for heading, own in openings or [("Findings", sections)]
        if any(section.findings for section in own)
    ]
    template = _environment().get_template("report.html")
    page = template.render(
        title=title, facts=facts, kind=kind, footnote=footnote, openings=filled, parts=parts
    )
    # The page goes last, so that it never links to a file that is not there yet.
    for name, content in (files | {"index.html": page.encode(errors="replace")}).items():
        with atomic(out / name) as draft:
            draft.write_bytes(content)
    return [out / "index.html", *(out / name for name in files)]


def _publish(section: Section, files: dict[str, bytes], used: Counter[str]) -> dict:
    """Add a section's tables and figures to `files`, and give what the page needs to show them."""

    def stem(folder: str, block: ReportTable | Figure) -> str:
        name = f"{folder}/{_slug(block.title)}"
        if block.leaking and "leaking" not in name:
            name += "-leaking"
        used[name] += 1
        return name if used[name] == 1 else f"{name}_{used[name]}"

    shown, counts = [], Counter[str]()
    for block in section.blocks:
        kind = "tables" if isinstance(block, ReportTable) else "figures"
        counts[kind] += 1
        room = counts[kind] <= _LIMITS[kind]
        if isinstance(block, ReportTable):
            name = stem(kind, block)
            files[f"{name}.csv"] = export.to_csv(block)
            files[f"{name}.tex"] = to_latex(block, name.removeprefix("tables/"))
            if room:
                shown.append({"table": block, "file": name})
        elif room:
            name = stem(kind, block)
            drawing = block.draw()
            files |= {f"{name}.svg": drawing.svg, f"{name}.pdf": drawing.pdf}
            shown.append({"figure": block, "file": name, "data": b64encode(drawing.svg).decode()})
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
    environment.globals.update(limits=_LIMITS, leak_warning=LEAK_WARNING, missing=MISSING, counted=counted)
    environment.filters.update(
        text=text,
        slug=_slug,
        head_groups=export.head_groups,
        textual=export.textual,
        group_starts=_group_starts,
    )
    environment.tests.update(leaking=lambda v: isinstance(v, Leaking), score=lambda v: isinstance(v, Score))
    return environment
