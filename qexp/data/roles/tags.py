"""Recognises a historian's long form: a time, the tag that names a sensor, and its reading."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from qexp.data.roles.columns import interpret
from qexp.data.roles.machines import is_machine_name, machine_columns
from qexp.data.roles.timeline import timestamp_columns
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import name_key, shorten, typed
from qexp.errors import require
from qexp.questions import Answer, OpenQuestions, Question

_TAGS = ["tag", "tagname", "tagid", "tagpath", "sensor", "sensorname", "sensorid", "signal", "signalname"]
_TAGS += ["channel", "variable", "parameter", "metric", "field", "point", "pointname", "measurement", "item"]
_TAGS += ["attribute", "name", "key", "messstelle"]
_VALUES = ("value", "val", "reading", "tagvalue", "sensorvalue", "wert", "messwert", "numericvalue", "v")
_MOST_COLUMNS = 10  # time, tag, value, and a few such as a unit, a quality, a machine and a label


def is_value_column(name: str) -> bool:
    """Whether a column is named like the readings of a long form, among which there may be text."""
    return name_key(name) in _VALUES


def find_long_form(
    cells: Cells,
    *,
    tag: str | None = None,
    value: str | None = None,
    time: str | None = None,
    machine: str | None = None,
    label: str | None = None,
) -> LongForm | None:
    """The file's long form; None for a table with a column for each sensor.

    Args:
        cells: The whole file.
        tag: The column that names the sensors, if the user has named it; so too `value`, `time`, `machine`.
        value: See `tag`.
        time: See `tag`.
        machine: See `tag`.
        label: The label column, which is none of these.

    Raises:
        OpenQuestions: If the file behaves like a long form, but its columns are not named like one.
    """
    asked = tag is not None or value is not None
    if not asked and len(cells.names) > _MOST_COLUMNS:
        return None
    if not asked and not all(cells.resolve(name) for name in (time, machine) if name):
        return None  # they stand in a label file
    time = cells.find(time, "dataset.time") if time else next(iter(timestamp_columns(cells)), None)
    free = [name for name in cells.names if name not in (time, label and cells.match(label))]
    tag = cells.find(tag, "dataset.tag") if tag else _named(free, _TAGS)
    value = cells.find(value, "dataset.value") if value else _named(free, _VALUES)
    if time is None or tag is None or value is None:
        require(
            not asked,
            f"To read {cells.origin} in long form, set dataset.time, dataset.tag and dataset.value.",
        )
        if time is not None:
            _refuse_unnamed(cells, time, free)
        return None
    others = [name for name in free if name not in (tag, value)]
    if not asked and (not _repeats(cells, tag) or any(_is_measurement(cells, name) for name in others)):
        return None
    if machine is None:
        machines = machine_columns(cells, skip=set(cells.names) - set(others))
        # A `unit` that follows from the tag is a unit of measurement.
        pairs = {name: len(cells.texts([tag, name]).drop_duplicates()) for name in machines}
        machine = next((name for name in machines if pairs[name] > cells.text(tag).nunique()), None)
    else:
        machine = cells.find(machine, "dataset.group")
    return LongForm(time=time, tag=tag, value=value, machine=machine).settled(cells)


def _named(names: list[str], choices: Sequence[str]) -> str | None:
    by_key = {name_key(name): name for name in names}
    return next((by_key[choice] for choice in choices if choice in by_key), None)


def _repeats(cells: Cells, tag: str) -> bool:
    return 1 < len(cells.spellings(tag).categories) <= len(cells) / 2


def _is_measurement(cells: Cells, name: str) -> bool:
    values = cells.parse(name).values
    return len(pd.unique(values[values % 1 > 0])) > 20


def _refuse_unnamed(cells: Cells, time: str, free: list[str]) -> None:
    """One category and one measurement, where the times repeat and the category sets the scale."""
    if len(free) != 2 or 2 * cells.text(time).nunique() > len(cells):
        return
    columns = {name: interpret(cells, name) for name in free}
    tags = [name for name in free if isinstance(columns[name], pd.Categorical) and not is_machine_name(name)]
    values = [name for name in free if isinstance(columns[name], np.ndarray)]
    if tags and values:
        readings = pd.Series(columns[values[0]])
        within = readings - readings.groupby(columns[tags[0]], observed=True).transform("mean")
        if within.var() < 0.2 * readings.var():
            named = f"dataset.tag={typed(tags[0])}", f"dataset.value={typed(values[0])}"
            answers = (
                Answer(f"If '{shorten(tags[0])}' names the sensors", named),
                Answer("If not", ("dataset.tag=none",)),
            )
            finding = f"{cells.origin} may hold one reading of one sensor in each row."
            raise OpenQuestions([Question(finding, answers)])
