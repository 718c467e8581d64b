"""The page of `qexp predict --plot`: the score over time, the events, and the sensors behind each."""

from importlib.resources import files
from io import StringIO
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from qexp.arrays import Floats
from qexp.data.tabular.names import shorten
from qexp.evaluation.scores.events import Event
from qexp.reports.canvas import grid, styled
from qexp.reports.style import MUTED
from qexp.reports.trace import SCORE, Trace
from qexp.wording import counted, duration

MOST_DRAWN, MOST_LISTED = 12, 500
_BINS, _CONTEXT_ROWS = 1000, 100
_LINE, _ALARM = "#00639c", "#c0392b"


def alarm_page(trace: Trace, title: str) -> str:
    """One HTML file that needs no other."""
    events = sorted(trace.events, key=lambda event: event.first)
    # An event counts for more the longer and the higher it is.
    threshold = trace.detector.threshold or 0
    ranked = sorted(range(len(events)), key=lambda k: -events[k].alarms * (events[k].peak - threshold))
    drawn = sorted(ranked[:MOST_DRAWN])
    with styled():
        overview = _svg(_overview(trace, events, drawn))
        figures = {number: _svg(_detail(trace, events[number])) for number in drawn}
    rows = [
        _row(trace, events[k]) | {"number": k + 1, "figure": figures.get(k)}
        for k in sorted(ranked[:MOST_LISTED])
    ]
    facts = f"{counted(trace.rows, 'row')}, {counted(sum(event.alarms for event in events), 'alarm')}"
    templates = Environment(loader=PackageLoader("qexp.reports"), autoescape=True)
    return templates.get_template("alarms.html").render(
        title=title,
        facts=f"{facts} in {counted(len(events), 'event')}.",
        style=Markup(files("qexp.reports").joinpath("templates/report.css").read_text("utf-8")),
        overview=overview,
        events=rows,
        total=len(events),
        drawn=len(drawn),
    )


def _row(trace: Trace, event: Event) -> dict[str, Any]:
    start, end = trace.place(event.first), trace.place(event.last)
    dated, machine = trace.dated and np.isfinite([start, end]).all(), trace.detector.reader.machine_column()
    moments = [f"row {event.first:,}", f"row {event.last:,}"]
    if dated:
        moments = [str(np.datetime64(int(each), "s")).replace("T", " ") for each in (start, end)]
    return {
        "where": event.start.get(machine or "") or event.start.get("file", ""),
        "start": moments[0],
        "end": moments[1],
        "length": duration(abs(end - start)) if dated else counted(event.last - event.first + 1, "row"),
        "peak": f"{event.peak:.3g}",
        "drivers": ", ".join(event.main_drivers()),
    }


def _overview(trace: Trace, events: list[Event], drawn: list[int]) -> Figure:
    figure, (ax,) = grid(1, 1, 2.6, leaking=False, above=0.3, left=0.8)
    places, low, high = trace.envelope([SCORE], (0, trace.rows), trace.span, _BINS, None)
    _score(ax, trace, places, low[:, 0], high[:, 0])
    edges = np.array([[trace.place(event.first), trace.place(event.last)] for event in events]).reshape(-1, 2)
    # Only the largest events are shaded, or a year's false alarms would cover the figure. Shading whole
    # bins lets the shortest show.
    steps, shaded = np.linspace(*trace.span, _BINS + 1), np.zeros(_BINS + 1, bool)
    largest = edges[drawn]
    for first, last in np.searchsorted(steps, largest[np.isfinite(largest).all(axis=1)], "right") - 1:
        shaded[first : last + 2] = True
    ax.fill_between(
        _x(trace, steps),
        0,
        1,
        where=shaded,
        transform=ax.get_xaxis_transform(),
        color=_ALARM,
        alpha=0.18,
        lw=0,
    )
    latest = -np.inf
    for number in drawn:
        if (middle := edges[number].mean()) - latest > 0.012 * len(str(len(events))) * np.ptp(trace.span):
            ax.text(
                _x(trace, middle),
                1.02,
                str(number + 1),
                transform=ax.get_xaxis_transform(),
                ha="center",
                color=_ALARM,
            )
            latest = middle
    _time_axis(ax, trace, trace.span)
    return figure


def _detail(trace: Trace, event: Event) -> Figure:
    sensors = [name for name in event.main_drivers() if name in trace.sensors]
    margin = max(_CONTEXT_ROWS, (event.last - event.first) // 2)
    rows = max(event.first - margin, 0), min(event.last + margin + 1, trace.rows)
    edges = np.array([trace.place(event.first), trace.place(event.last)])
    reach = margin * max(
        abs(edges[1] - edges[0]) / max(event.last - event.first, 1),
        trace.detector.reader.seconds_apart() or 1,
    )
    span = max(edges.min() - reach, trace.span[0]), min(edges.max() + reach, trace.span[1])
    columns = [SCORE, *(3 + trace.sensors.index(name) for name in sensors)]
    places, low, high = trace.envelope(columns, rows, span, _BINS // 2, event.machine)
    figure, axes = grid(len(columns), 1, 0.85, leaking=False, above=0.24, below=0.04, footer=0.42, left=0.8)
    _score(axes[0], trace, places, low[:, 0], high[:, 0])
    for index, name in enumerate(sensors, 1):
        _band(axes[index], trace, places, low[:, index], high[:, index], MUTED)
        axes[index].set_title(shorten(name), loc="left")
    for ax in axes:
        if np.isfinite(edges).all():
            ax.axvspan(*_x(trace, edges), color=_ALARM, alpha=0.14, lw=0.6)
            _time_axis(ax, trace, span, labelled=ax is axes[-1])
    return figure


def _score(ax: Axes, trace: Trace, places: Floats, low: Floats, high: Floats) -> None:
    _band(ax, trace, places, low, high, _LINE)
    ax.set_ylabel("Score")
    if (threshold := trace.detector.threshold) is None:
        return
    ax.axhline(threshold, color=_ALARM, lw=1, ls="--")
    ax.annotate(
        "threshold",
        (0.003, threshold),
        (0, 3),
        ax.get_yaxis_transform(),
        "offset points",
        color=_ALARM,
        size=8,
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
    )
    if np.fmax.reduce(high, initial=0) > 10 * abs(threshold) > 0:  # one huge peak would flatten all the rest
        ax.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(abs(threshold))))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylim(min(np.fmin.reduce(low), 0), 2 * np.fmax.reduce(high))


def _band(ax: Axes, trace: Trace, places: Floats, low: Floats, high: Floats, colour: str) -> None:
    """A line through each bin's extremes, broken where the log has a long gap."""
    filled = np.flatnonzero(~np.isnan(places))
    x, y = np.repeat(places[filled], 3), np.column_stack([low[filled], high[filled], high[filled]])
    if len(filled) > 2:
        y[:-1, 2][np.diff(filled) > 10 * np.median(np.diff(filled))] = np.nan
    ax.plot(_x(trace, x), y.ravel(), color=colour, lw=0.8)


def _x(trace: Trace, places: Any) -> Any:
    """Matplotlib counts dates in days."""
    return places / 86_400 if trace.dated else places


def _time_axis(ax: Axes, trace: Trace, span: tuple[float, float], *, labelled: bool = True) -> None:
    if span[0] < span[1]:
        ax.set_xlim(_x(trace, span[0]), _x(trace, span[1]))
    if trace.dated:
        ax.xaxis.set_major_locator(locator := AutoDateLocator())
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=labelled))
    elif labelled:
        ax.set_xlabel("Row")
    ax.tick_params(labelbottom=labelled)


def _svg(figure: Figure) -> Markup:
    """Matplotlib has escaped the figure's text."""
    figure.savefig(
        text := StringIO(), format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
    )
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
