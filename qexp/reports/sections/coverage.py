"""What is missing, what failed, what the runs remarked on, and which runs the report rests on."""

from collections import Counter
from collections.abc import Mapping, Sequence

from qexp.evaluation.summary import Record
from qexp.grouping import grouped
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.naming import distinctions
from qexp.reports.plan import missing
from qexp.reports.study import Study
from qexp.wording import counted, listing


def section(study: Study) -> Section:
    """Tables of the jobs without a result, the runs' own remarks, and all runs with their settings."""
    result = Section(
        "Runs",
        "Of runs with the same settings and data, only one counts: the last command's, or else the newest.",
    )
    sentences = _gaps(study, result)
    if study.failed:
        shown = distinctions([record.params for record in study.failed])
        rows: list[list[Value]] = [
            [*_identity(record), _words(own), record.error]
            for record, own in zip(study.failed, shown, strict=True)
        ]
        columns = ["Run", "Model", "Data set", "Protocol", "Settings", "Error"]
        result.blocks.append(ReportTable("Failed jobs", columns, rows, folded=len(rows) > 15))
        reason, _ = Counter(record.error or "no reason given" for record in study.failed).most_common(1)[0]
        failed = "failed, most often" if len(rows) > 1 else "failed"
        sentences.append(f"{counted(len(rows), 'job')} {failed} with: {reason}")
    if (versions := len({record.code for record in study.finished})) > 1:
        sentences.append(
            f"These runs come from {versions} different versions of the code or its libraries, so a gap "
            "between two of them may be the code's. They are never pooled. Run the sweep again to bring them "
            "level."
        )
    sentences += _own_code(study.finished)
    remarks = [
        (note, cell) for cell in study.clean for note in dict.fromkeys(n for r in cell.runs for n in r.notes)
    ]
    if remarks:
        rows = [
            [data, listing((cell.model for _, cell in own), 3), note]
            for (data, note), own in grouped(remarks, lambda pair: (pair[1].data, pair[0])).items()
        ]
        result.blocks.append(
            ReportTable("Remarks by the runs", ["Data", "Models", "Remark"], rows, folded=len(rows) > 8)
        )
    if study.finished:
        result.blocks.append(_runs(study.finished))
    else:
        sentences.append("No run has finished.")
    if sentences:
        result.findings.append(Finding("Read with care", sentences))
    return result


def _own_code(records: Sequence[Record]) -> list[str]:
    """Where the user's own code was edited between runs, which version the last command ran."""
    sentences = []
    keys = dict.fromkeys(key for record in records for key in record.params if key.endswith(".code"))
    for key in keys:
        group = key.removesuffix(".code")
        having = [record for record in records if key in record.params]
        for name, own in grouped(having, lambda record, group=group: record.params.get(group, group)).items():  # type: ignore[misc]
            if (versions := len({record.params[key] for record in own})) > 1:
                last = max(own, key=lambda record: (record.current, record.started))
                sentences.append(
                    f"{name} ran with {versions} versions of your code, which are shown apart. The latest to "
                    f"be run is code={last.params[key]}."
                )
    return sentences


def _gaps(study: Study, result: Section) -> list[str]:
    if not study.gaps:
        return []
    keys = list(dict.fromkeys(key for gap in study.gaps for key in gap))
    untried = {frozenset(gap.items()) for gap in missing(study.grids, [*study.finished, *study.failed])}
    rows = [
        [*map(gap.get, keys), "not run" if frozenset(gap.items()) in untried else "failed"]
        for gap in study.gaps
    ]
    result.blocks.append(ReportTable("Missing cells", [*keys, "State"], rows, folded=len(rows) > 15))
    planned = missing(study.grids, [])
    wanted, lacking = (
        Counter(pair for cell in cells for pair in cell.items()) for cells in (planned, study.gaps)
    )
    empty = [f"{key}={value}" for (key, value), count in lacking.items() if count == wanted[key, value]]
    nothing = f" There is nothing for {listing(empty)}." if empty and study.finished else ""
    return [f"Missing: {len(rows):,} of {counted(len(planned), 'planned cell')}.{nothing}"]


def _identity(record: Record) -> list[Value]:
    return [record.run_id[:8], *map(record.params.get, ("model", "dataset", "protocol"))]


def _words(settings: Mapping[str, str]) -> str:
    return " ".join(
        f"{key}={value}" for key, value in settings.items() if key not in ("model", "dataset", "protocol")
    )


def _runs(records: Sequence[Record]) -> ReportTable:
    shown = distinctions([record.params for record in records])
    rows: list[list[Value]] = [
        [
            *_identity(record),
            _words(own),
            record.summary.data_hash[:8],
            record.code[:8],
            record.summary.fit_seconds,
        ]
        for record, own in zip(records, shown, strict=True)
        if record.summary
    ]
    columns = ["Run", "Model", "Data set", "Protocol", "Settings that differ", "Data", "Code", "Fit seconds"]
    return ReportTable("All runs", columns, rows, folded=True)
