"""The page of `qexp predict --plot`: the score over time, the events, and the sensors behind each."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from qexp.detector.events import DATA, Event
from qexp.reports.trace import CURVES, EXPECTED, MACHINE, ROW, SCORE, TIME, Trace
from qexp.wording import counted, duration

MOST_LISTED = 2000
# A year of readings a minute fits whole, and the page stays under about 40 MB.
MOST_ROWS, _MOST_VALUES = 1_100_000, 6_000_000


def alarm_page(trace: Trace, events: Sequence[Event], title: str) -> str:
    """One HTML file that needs no other. It holds the rows, and draws those in view as one zooms."""
    # The machine's come first, since one change of an export gives an event for each sensor.
    events = sorted(events, key=lambda event: (event.kind == DATA, event.first))
    threshold = trace.detector.threshold
    place, clock = TIME if trace.runs_forward() else ROW, trace.detector.reader.clock_columns()
    dated = place == TIME and trace.dated
    # An event counts for more the longer and the higher it is. Those of the data are few, and all listed.
    sizes = [np.inf if e.kind == DATA else e.alarms * (e.peak - (threshold or 0)) for e in events]
    listed = sorted(np.argsort(np.negative(sizes), kind="stable")[:MOST_LISTED].tolist())
    curves = _chosen_curves(trace, events)
    columns = [place, MACHINE, SCORE, *(CURVES + (trace.curves or []).index(name) for name in curves)]
    table, merged = trace.thinned(columns, MOST_ROWS)
    table = table[~np.isnan(table[:, 0])]
    table = table[np.lexsort([table[:, 0], table[:, 1]])]
    rows = [_row(trace, events[number], place, dated) | {"number": number + 1} for number in listed]
    largest = max(
        (number for number in listed if np.isfinite(sizes[number])), key=sizes.__getitem__, default=None
    )
    data = {
        "dated": dated,
        "axis": " ".join(clock) if place == TIME else "Row, counted from 0",
        "threshold": threshold,
        "places": _packed(table[:, 0], "<f8"),
        "score": _packed(table[:, 2]),
        "curves": [[name, _packed(table[:, index])] for index, name in enumerate(curves, 3)],
        "expected": EXPECTED,
        "machines": trace.machines,
        "starts": np.searchsorted(table[:, 1], np.arange(len(trace.machines) + 1)).tolist(),
        "events": [{key: row[key] for key in ("from", "to", "machine", "kind", "drivers")} for row in rows],
        "largest": None if largest is None else listed.index(largest),
    }
    kinds = Counter(event.kind for event in events)
    facts = f"{counted(trace.rows - trace.first, 'row')}, and {counted(len(events) - kinds[DATA], 'event')}"
    templates, own = Environment(loader=PackageLoader("qexp.reports"), autoescape=True), files("qexp.reports")
    return templates.get_template("alarms.html").render(
        title=title,
        facts=f"{facts} of the machine and {kinds[DATA]:,} of the data." if kinds[DATA] else f"{facts}.",
        style=Markup(own.joinpath("templates/report.css").read_text("utf-8")),
        script=Markup(own.joinpath("templates/alarms.js").read_text("utf-8")),
        plotly=Markup(get_plotlyjs()),
        data=data,
        events=rows,
        total=len(events),
        merged=merged,
        left_out=len(trace.curves or ()) - len(curves),
    )


def _chosen_curves(trace: Trace, events: Sequence[Event]) -> list[str]:
    """As many as there is room for, first those that the events name most."""
    named = Counter(name for event in events for name in event.main_drivers())
    ranked = sorted(trace.curves or (), key=lambda name: -named[name.removesuffix(EXPECTED)])
    kept = set(ranked[: _MOST_VALUES // min(max(trace.rows - trace.first, 1), MOST_ROWS) - 3])
    return [name for name in trace.curves or () if name in kept]


def _row(trace: Trace, event: Event, place: int, dated: bool) -> dict[str, Any]:
    reader, edges = trace.detector.reader, [trace.at(row, place) for row in (event.first, event.last)]

    def moment(known: Mapping[str, str | None], row: int) -> str:
        names = reader.clock_columns() if place == TIME else ["file", *reader.clock_columns()]
        return " ".join(filter(None, map(known.get, names))) or f"row {row:,}"

    actual, expected = event.readings()
    timed = dated and np.isfinite(edges).all() and edges[0] != edges[1]
    return {
        "from": edges[0],
        "to": edges[1],
        "machine": event.machine,
        "where": event.start.get(reader.machine_column() or ""),
        "start": moment(event.start, event.first),
        "end": moment(event.end, event.last),
        "length": duration(abs(edges[1] - edges[0])) if timed else counted(event.alarms, "alarm"),
        "peak": "" if event.kind == DATA else f"{event.peak:.3g}",
        "kind": event.kind,
        "change": event.change(),
        "drivers": event.main_drivers(),
        "reading": "" if np.isnan(expected) else f"{actual:.4g}, where {expected:.4g} was expected",
    }


def _packed(values: np.ndarray, kind: str = "<f4") -> str:
    return b64encode(values.clip(-1e38, 1e38).astype(kind).tobytes()).decode()
