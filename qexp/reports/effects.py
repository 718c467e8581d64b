"""What one change to an experiment does: a table of paired differences, and a sentence that sums it up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from qexp.reports.blocks import Table, Value, text
from qexp.reports.captions import UNPAIRED_NOTE
from qexp.reports.cells import Cell, trusted
from qexp.reports.naming import counted, grouped, listing
from qexp.reports.statistics import Difference, compare, holm
from qexp.reports.style import METRICS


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


def effect_table(title: str, found: Sequence[Effect], sides: tuple[str, str], note: str = "") -> Table:
    """A row for each effect; `sides` names the base's score and the changed one."""
    rows: list[list[Value]] = [
        [
            *(e.cell.data, e.cell.protocol, e.name, METRICS[e.metric]),
            *(e.base.scores[e.metric], e.cell.scores[e.metric]),
            *(e.difference.change, e.difference.p, e.difference.verdict),
        ]
        for e in found
    ]
    unpaired = "" if all(e.difference.paired for e in found) else f" {UNPAIRED_NOTE}"
    columns = ["Data", "Protocol", "Model", "Metric", *sides, "Change", "Holm p", "Verdict"]
    return Table(title, columns, rows, (note + unpaired).strip(), folded=len(rows) > 15)


def sound(found: Sequence[Effect]) -> list[Effect]:
    """The effects to draw findings from."""
    kept = set(trusted([effect.cell for effect in found]))
    return [effect for effect in found if effect.cell in kept]


def tally(found: Sequence[Effect]) -> str:
    """`F1 is lower in 2 of 9 cases (...), and ...`."""

    def case(effect: Effect) -> str:
        mark = ", leaking" if effect.cell.leaking else ""
        change = f"{text(effect.difference.change.mean)}, interval {effect.difference.change.interval}"
        return f"{effect.name} on {effect.cell.data}{mark}: {change}"

    found = sound(found)
    metric = " or ".join(dict.fromkeys(METRICS[effect.metric] for effect in found))
    clauses = []
    for sign, word in ((1, "higher"), (-1, "lower")):
        clear = [effect for effect in found if effect.difference.sign == sign]
        clear.sort(key=lambda effect: -abs(effect.difference.change.mean))
        if clear:
            most = "most for " if len(clear) > 1 else ""
            clauses.append(
                f"{word} in {len(clear)} of {counted(len(found), 'case')} ({most}{case(clear[0])})"
            )
    rest = [effect for effect in found if not effect.difference.sign]
    if not rest:
        return f"{metric} is {listing(clauses)}."
    low, high = (pick(e.difference.change.mean for e in rest) for pick in (min, max))
    span = text(low) if text(low) == text(high) else f"{text(low)} to {text(high)}"
    span += ", leaking" if any(effect.cell.leaking for effect in rest) else ""
    if clauses:
        return f"{metric} is {listing(clauses)}. The rest ({span}) could be chance."
    return f"no change in {metric} beyond chance in {counted(len(found), 'case')} ({span})."
