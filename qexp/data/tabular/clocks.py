"""Local clocks: the names of time zones, and the hour that repeats when summer time ends."""

import numpy as np
import pandas as pd

from qexp.arrays import Floats
from qexp.data.tabular.names import some
from qexp.errors import require

HOUR, DAY = 3600.0, 86_400.0
SECONDS_IN = {
    "ns": 1e-9,
    "us": 1e-6,
    "\u03bcs": 1e-6,
    "ms": 1e-3,
    "s": 1,
    "sec": 1,
    "second": 1,
    "seconds": 1,
}
SECONDS_IN |= {"min": 60, "minutes": 60, "h": HOUR, "hours": HOUR, "d": DAY, "days": DAY}
# Hours ahead of UTC. A name that several zones share has the meaning that goes with a summer time.
_ZONES = {
    -9: "AKST",
    -8: "PST",
    -7: "MST",
    -6: "CST",
    -5: "EST",
    -4: "AST",
    -3: "BRT",
    0: "UTC GMT WET",
    1: "CET MEZ MET BST IST WEST",
    2: "CEST MESZ MEST EET SAST",
    3: "EEST MSK",
    8: "AWST HKT SGT",
    9: "JST KST",
    9.5: "ACST",
    10: "AEST",
    12: "NZST",
}
_OFFSETS = {name: hours * HOUR for hours, names in _ZONES.items() for name in names.split()}
_TIME = r"\d:\d\d(?:\.\d+)?(?: ?[AaPp][Mm])?"
_NAMED = rf"({_TIME}) *[(\[]?([A-Z]{{2,4}}[TZCK]|[A-Z][a-z]+/[\w/]+)[)\]]?($| \d{{4}}$)"
_MONTHS_OF_CHANGE = 2, 3, 4, 9, 10, 11
_DAYS_OF_CHANGE = "Thursday", "Friday", "Saturday", "Sunday"
_HOURS_OF_CHANGE = 23, 0, 1, 2, 3
_NEARBY = 20  # rows on either side of a step that show the usual spacing


def without_zone_names(text: pd.Series, origin: str) -> tuple[pd.Series, Floats]:
    """Timestamps without names such as `CEST`, and the (rows,) seconds by which each is ahead of UTC.

    A daylight time such as `PDT` is an hour ahead of its standard time, `PST`. A zone that is not known
    counts as UTC, which keeps the order and the spacing of its rows, and is refused beside another zone.

    Example:
        >>> text, offsets = without_zone_names(pd.Series(["2024-07-01 12:00 CEST"]), "log.csv")
        >>> text[0], offsets.tolist()
        ('2024-07-01 12:00', [7200.0])
    """
    if not text.str.contains(r":\d\d.*[A-Z][A-Za-z]{2}").any():
        return text, np.zeros(len(text))
    # `GMT+2` is two hours ahead to its writer, but behind to the parser, which follows POSIX.
    text = text.str.replace(r" ?(?:GMT|UTC) ?([+-])(\d)(:\d\d)?$", r" GMT\g<1>0\2\3", regex=True)
    text = text.str.replace(r" ?(?:GMT|UTC) ?([+-]\d\d)", r"\1", regex=True)
    text = text.str.replace(r"([+-]\d\d:?\d\d) ?[(\[]?[A-Z][\w/ ]+[)\]]?$", r"\1", regex=True)
    names = text.str.replace(rf"^.*{_NAMED}", r"\2", regex=True)
    names = names.where(names != text)
    standard = names.str.replace(r"DT$", "ST", regex=True)
    zones = standard.dropna().unique().tolist()
    require(
        len(zones) < 2 or all(zone in _OFFSETS for zone in zones),
        f"{origin} mixes the time zones {some(names.dropna().unique())}, and qexp does not know how far "
        "apart they are. Write offsets, such as +02:00, in place of the names.",
    )
    offsets = standard.map(_OFFSETS).fillna(0).to_numpy(float) + HOUR * names.str.endswith("DT").to_numpy()
    return text.str.replace(_NAMED, r"\1\3", regex=True), offsets


def epoch_unit(time: float) -> float | None:
    """The seconds in a unit of a clock that counts from 1970 and shows this number; None for any other."""
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if 9e8 < time * unit < 4e9), None)


def unwind(seconds: Floats) -> Floats:
    """Local times, moved on wherever the clock was put back, so that the rows keep their order.

    This undoes the end of summer time, and midnight in a column of times of day that has no dates.
    Rows that are out of order for any other reason keep their times.

    Args:
        seconds: (rows,) since 1970, in the file's order, which may be newest first.

    Example:
        >>> clock = np.datetime64("2024-10-27", "s").astype(float) + HOUR * np.array([1.5, 2, 2.5, 2, 2.5])
        >>> np.diff(unwind(clock)).tolist()
        [1800.0, 1800.0, 1800.0, 1800.0]
    """
    steps = np.diff(seconds)
    if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0):
        return unwind(seconds[::-1])[::-1]
    undated = len(seconds) > 0 and seconds.min() >= 0 and seconds.max() < DAY
    if undated and (midnights := _steps_back(steps, DAY)):
        seconds = seconds + DAY * np.searchsorted(midnights, np.arange(len(seconds)))
        steps = np.diff(seconds)
    # A file that holds one machine after another has the step once for each.
    nights: dict[int, list[int]] = {}
    for row in _steps_back(steps, HOUR):
        moment = pd.Timestamp(seconds[row + 1], unit="s")
        in_season = undated or (moment.month in _MONTHS_OF_CHANGE and moment.day_name() in _DAYS_OF_CHANGE)
        # A step back to the very start of a column that spans one hour begins another machine's rows.
        stacked = seconds[row + 1] == seconds.min() and seconds[row] == seconds.max()
        if moment.hour in _HOURS_OF_CHANGE and in_season and not stacked:
            nights.setdefault(int((seconds[row] + DAY / 2) // DAY), []).append(row)
    unwound = seconds.copy()
    for rows in nights.values():
        last = seconds[rows].max()
        later = seconds > last
        for row in rows:
            rest = seconds[row + 1 :]
            repeated = (rest > last - 1.1 * HOUR) & (rest <= last)
            later[row + 1 :] |= np.logical_and.accumulate(repeated)
        unwound += HOUR * later
    return unwound


def _steps_back(steps: Floats, size: float) -> list[int]:
    """The rows after which a clock that is otherwise running forward is put back by `size` seconds."""
    back = (steps <= -size / 2) & (steps >= -size)
    # A clock that is read once an hour does not go back, but shows one time twice.
    back[1:-1] |= (steps[1:-1] == 0) & (steps[:-2] == size) & (steps[2:] == size)
    if not back.any() or np.count_nonzero(steps < -size / 4) > max(1, len(steps) / 4):
        return []  # in order, or shuffled
    rows = []
    for row in np.flatnonzero(back).tolist():
        nearby = steps[max(0, row - _NEARBY) : row + _NEARBY]
        ticks = nearby[nearby > 0]
        if len(ticks) < 3:  # many rows share each time
            ticks = steps[steps > 0]
        if len(ticks) and steps[row] + size <= 3 * np.quantile(ticks, 0.9):
            rows.append(row)
    return rows
