"""How a detector reads new data the way its training data was read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import ClassVar, Self

from qexp.data.dataset import Dataset
from qexp.data.plan import LogPlan, Plan
from qexp.data.tabular.names import listed
from qexp.data.tabular.options import FileOptions, UsualEncoding
from qexp.errors import UserError
from qexp.storable import Storable


@dataclass(frozen=True, kw_only=True)
class StoredOptions(FileOptions, Storable):
    """The file options that carry over from training to new files.

    They say what the cells mean. The format and the separator do not carry over, since a new file may be
    saved in another way.
    """

    @classmethod
    def of(cls, options: FileOptions) -> Self:
        """The part of a source's options that carries over."""
        return cls(
            header=0 if options.header == 0 else None,
            sheet=options.sheet,
            decimal=options.decimal,
            dayfirst=options.dayfirst,
            date_format=options.date_format,
            encoding=options.encoding,
            gaps=listed(options.gaps),
            transpose=options.transpose,
            raw=options.raw,
        )

    def adding(self, given: FileOptions | None) -> FileOptions:
        """These options with the given ones on top. The two lists of `gaps` are joined.

        Example:
            >>> both = StoredOptions(decimal="comma", gaps=("65535",)).adding(FileOptions(gaps=("-999",)))
            >>> both.decimal, both.gaps
            ('comma', ('65535', '-999'))
        """
        given = given or FileOptions()
        settings = {}
        for option in fields(FileOptions):
            value = getattr(given, option.name)
            settings[option.name] = getattr(self, option.name) if value is None else value
        settings["gaps"] = (*listed(self.gaps), *listed(given.gaps))
        settings["encoding"] = given.encoding or (self.encoding and UsualEncoding(self.encoding))
        return FileOptions(**settings)


@dataclass(frozen=True, kw_only=True)
class Reader(Storable):
    """Turns new files into rows like those of one `Dataset`. There is a subclass for each kind of data.

    A saved detector holds its reader, so the names of the subclasses and of their fields are part of the
    detector format.

    Attributes:
        options: The file options that carry over from training.
        plan: What each column means, for tables, logs and series.
    """

    OPTIONS: ClassVar[type[FileOptions]] = FileOptions  # the class of the options that `stream` takes

    options: StoredOptions = field(default_factory=StoredOptions)
    plan: Plan | None = None

    @property
    def log(self) -> LogPlan | None:
        """How the rows follow one another, if they are a log's."""
        return self.plan.log if self.plan else None

    def stream(self, path: str | Path, options: FileOptions | None = None) -> Iterator[Dataset]:
        """The rows of a file or folder in order, a chunk of bounded size at a time, with no labels.

        Args:
            path: The new data, in any format and dialect.
            options: Settles what the new file leaves open. They add to the stored options.
        """
        raise NotImplementedError

    def from_frame(self, frame: object) -> Dataset:
        """The rows of a table in memory, as `stream` would read them from a file."""
        raise UserError("This detector reads files, not tables. Score its files with `qexp predict`.")

    def clock_columns(self) -> Sequence[str]:
        """The identifying columns that give a row's time."""
        return []

    def machine_column(self) -> str | None:
        """The identifying column that names a row's machine."""
        return None

    def seconds_apart(self) -> float | None:
        """The time from one row or window to the next, where that is known."""
        return None

    def input_types(self) -> dict[str, str]:
        """`number` or `text` for each column that a table must have; empty where that is not known."""
        return {}

    def learned_from(self, path: Path) -> bool:
        """Whether this is a file that training read and that `stream` cannot, such as a label file."""
        return False
