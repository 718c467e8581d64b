"""What one change to an experiment does: a table of paired differences, and a sentence that sums it up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qexp.evaluation.scores.metrics import METRICS
from qexp.evaluation.verdict.differences import Difference, compare, holm
from qexp.grouping import grouped
from qexp.reports.blocks import ReportTable, Value, text
from qexp.reports.captions import UNPAIRED_NOTE
from qexp.reports.cells import Cell, trusted
from qexp.reports.style import HEADINGS
from qexp.wording import counted


@dataclass(frozen=True)
class Effect:
    """A changed cell against its unchanged twin.

    Attributes:
        name: What the two have in common.
    """

    name: str
    cell: Cell
    base: Cell
    metric: str
    difference: Difference

    @property
    def is_worse(self) -> bool:
        """Whether the change clearly does harm."""
        return self.difference.sign == -METRICS[self.metric].sign


def effects(pairs: Iterable[tuple[str, Cell, Cell]], metric: str | None = None) -> list[Effect]:
    """Test each (name, cell, base), by the base's own metric unless one is given.

    The pairs that share data and protocol are Holm-adjusted together.
    """
    found = []
    for board in grouped(pairs, lambda pair: (pair[1].data, pair[1].protocol)).values():
        judged = [(name, cell, base, metric or base.metric) for name, cell, base in board]
        judged = [row for row in judged if row[3] in row[1].scores and row[3] in row[2].scores]
        tests = holm([compare(cell, base, by) for _, cell, base, by in judged])
        found += [Effect(*row, test) for row, test in zip(judged, tests, strict=True)]
    return found


def effect_table(title: str, found: Sequence[Effect], sides: tuple[str, str]) -> ReportTable:
    """A row for each effect; `sides` names the base's score and the changed one."""
    rows: list[list[Value]] = [
        [
            *(e.cell.data, e.cell.protocol, e.name, HEADINGS[e.metric]),
            *(e.base.scores[e.metric], e.cell.scores[e.metric]),
            *(e.difference.change, e.difference.p, e.difference.verdict),
        ]
        for e in found
    ]
    note = "" if all(e.difference.paired for e in found) else UNPAIRED_NOTE
    columns = ["Data", "Protocol", "Model", "Metric", *sides, "Change", "Holm p", "Verdict"]
    return ReportTable(title, columns, rows, note, folded=len(rows) > 15)


def sound(found: Sequence[Effect]) -> list[Effect]:
    """The effects to draw findings from."""
    kept = set(trusted([effect.cell for effect in found]))
    return [effect for effect in found if effect.cell in kept]


def tally(found: Sequence[Effect]) -> str:
    """`F1 is clearly lower in 2 of 9 cases (...). In the rest it moves by ...`."""
    found = sound(found)
    metric = " or ".join(dict.fromkeys(HEADINGS[effect.metric] for effect in found))
    signs, clauses = grouped(found, lambda effect: effect.difference.sign), []
    for sign, word in ((1, "higher"), (-1, "lower")):
        if clear := signs.get(sign):
            top = max(clear, key=lambda effect: abs(effect.difference.change.mean))
            share = f" in {len(clear)} of {len(found)} cases" if len(found) > 1 else ""
            most = ", most" if len(clear) > 1 else ""
            data = f"{top.cell.data}, leaking" if top.cell.leaking else top.cell.data
            clauses.append(f"clearly {word}{share}{most} for {top.name} on {data}: {top.difference.change}")
    said = [f"{metric} is {'; and '.join(clauses)}."] if clauses else []
    if rest := signs.get(0):
        low, high = (text(pick(e.difference.change.mean for e in rest)) for pick in (min, max))
        span = low if low == high else f"{low} to {high}"
        if any(effect.cell.leaking for effect in rest):
            span += " (leaking)"
        cases = f"the other {counted(len(rest), 'case')}" if clauses else counted(len(rest), "case")
        said.append(f"{metric} moves by {span} in {cases}, which chance could explain.")
    return " ".join(said)
