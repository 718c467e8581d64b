"""What the published logs share: they are read as a user's log is, with the same defaults."""

from dataclasses import dataclass, fields
from typing import Any

from qexp.data.builtin.published import declared
from qexp.data.dataset import Dataset
from qexp.data.sources.logs import Log


@dataclass(frozen=True, kw_only=True)
class PublishedLogs:
    """The settings of `Log` that a user may change."""

    smoothing: int = Log.smoothing
    persistence: int = Log.persistence
    lag: int = Log.lag
    steps: int = Log.steps

    def read(self, file: Any, **options: Any) -> Dataset:
        """One of `files`, with these further settings of `Log`."""
        settings = {field.name: getattr(self, field.name) for field in fields(PublishedLogs)}
        return declared(Log(path=str(file.fetch()), group="none", **settings, **options).load())
