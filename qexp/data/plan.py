"""What each column of a file means. A detector holds its plan, and reads all later data under it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from qexp.data.sources.past import MOST_ROWS_BACK, Past, PastColumn
from qexp.data.tabular.long_form import LongForm
from qexp.data.tabular.names import name_key, shorten, typed
from qexp.errors import require
from qexp.storable import Storable

# The columns that are added to a log's rows to say where each came from, by their word in `dataset.group`.
BY_PATH = {"file": "log file", "folder": "log folder"}


@dataclass(frozen=True, kw_only=True)
class LogPlan(Storable):
    """How the rows of a log follow one another.

    Attributes:
        past: What each row sees of the rows before it.
        persistence: An alarm needs most of this many latest rows to score above the threshold.
        tick: The usual step of the clock, in its own units.
        interval: The same in seconds, where that is known.
        fleet: Whether a column of the training file named several machines.
        shared_times: Whether one machine had several rows for each time.
        conditions: The inputs that explain the others, and raise no alarm themselves.
        angles: The inputs that wrap round.
        only_when: The column, test and value of each comparison that a row must meet to be judged.
        horizon: How far ahead of a failure the detector learnt to warn.
    """

    past: Past = field(default_factory=Past)
    persistence: int = 9
    tick: float | None = None
    interval: float | None = None
    fleet: bool = False
    shared_times: bool = False
    conditions: Sequence[str] = ()
    angles: Sequence[str] = ()
    only_when: Sequence[Sequence[Any]] = ()
    horizon: str | None = None

    def __post_init__(self) -> None:
        require(
            1 <= self.persistence <= MOST_ROWS_BACK,
            f"dataset.persistence={self.persistence}: give 1 to {MOST_ROWS_BACK:,} rows.",
        )


@dataclass(frozen=True, kw_only=True)
class SeriesPlan(Storable):
    """How a row's inputs make a series. With several channels, they are each moment's samples in turn.

    Attributes:
        channels: The channels' names.
        normalise: Whether each series is scaled to [-1, 1].
        ragged: Whether some training series ended early, so that a new one may.
        any_length: Whether the training series differed so much in length that a new one may be longer.
        labels: The training file's labels, by which they are recognised in a ragged file without a header.
    """

    channels: Sequence[str] = ("value",)
    normalise: bool = False
    ragged: bool = False
    any_length: bool = False
    labels: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Plan(Storable):
    """The role of each column of a table, a log or a file of series.

    Attributes:
        inputs: The columns that a model sees, in order.
        categories: For each input that is a category, the values that training saw.
        constants: The inputs that never varied. A new file may lack them, and then has gaps.
        measurements: Among inputs of which some are categories, those of which a row needs one to be judged.
        label: The column of classes.
        classes: Their names, the normal one first. There are none where all rows were healthy.
        clock: The column of times, or those of the date and the time of day.
        machine: The column that names each row's machine.
        ids: The columns that are shown beside a row's score, among them the clock and the machine.
        attached: The columns that came from a label file or from the files' paths.
        named: Whether the training file had a header. If not, columns are found by position.
        header: All its column names, where it had any and they are known.
        width: How many columns it had.
        written: How many cells its first row was written with, empty ones at its end included.
        long_form: Its long form, if it had one. A new file may have it too, or be wide.
        log: Set where rows follow one another in time.
        series: Set where each row is a series.

    Example:
        >>> Plan(inputs=["rpm", "mode"], categories={"mode": ["idle"]}, label="state").roles()
        {'rpm': 'number', 'mode': 'category', 'state': 'label'}
    """

    inputs: Sequence[str]
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    constants: Sequence[str] = ()
    measurements: Sequence[str] = ()
    label: str | None = None
    classes: Sequence[str] = ()
    clock: Sequence[str] = ()
    machine: str | None = None
    ids: Sequence[str] = ()
    attached: Sequence[str] = ()
    named: bool = True
    header: Sequence[str] = ()
    width: int = 0
    written: int = 0
    long_form: LongForm | None = None
    log: LogPlan | None = None
    series: SeriesPlan | None = None

    @property
    def sensors(self) -> list[str]:
        """The inputs that are numbers, other than a log's conditions."""
        return [name for name in self.numbers if name not in self.conditions]

    @property
    def numbers(self) -> list[str]:
        """The inputs that are numbers."""
        return [name for name in self.inputs if name not in self.categories]

    @property
    def conditions(self) -> Sequence[str]:
        """The inputs of a log that no model sees, since they only explain the others."""
        return self.log.conditions if self.log else ()

    @property
    def past(self) -> Past:
        """What each row of a log sees of the rows before it."""
        assert self.log is not None
        return self.log.past

    def past_columns(self) -> list[PastColumn]:
        """The inputs that are made from a log's sensors; none for a table."""
        return self.past.columns(self.sensors) if self.log else []

    def roles(self) -> dict[str, str]:
        """Each column's role in a word, in the file's order."""
        roles = dict.fromkeys(self.header if self.named else map(str, range(self.width)), "unused")
        roles |= dict.fromkeys(self.ids, "identifier")
        roles |= dict.fromkeys(self.inputs, "sample" if self.series else "number")
        roles |= dict.fromkeys(self.categories, "category") | dict.fromkeys(self.clock, "clock")
        roles |= dict.fromkeys(self.log.angles if self.log else (), "angle")
        roles |= dict.fromkeys(self.conditions, "condition")
        return roles | {
            name: role for name, role in ((self.machine, "machine"), (self.label, "label")) if name
        }

    def refuse_as_label(self, name: str) -> None:
        """Refuse to score against a column that the detector reads as an input."""
        inputs = [own for own in self.inputs if name_key(own) == name_key(name)]
        require(
            not inputs,
            f"'{shorten(name)}' is one of the detector's inputs, so it cannot also be the label that judges "
            f"it. Train again with dataset.drop=[{typed(name)}].",
        )
