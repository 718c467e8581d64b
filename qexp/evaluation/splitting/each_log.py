"""`protocol=each_log`: a detector of its own for each machine, fitted on the start of its log."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from qexp.errors import UserError, require
from qexp.evaluation.splitting.protocols import Protocol
from qexp.evaluation.splitting.splits import Problem, Split
from qexp.wording import counted


@dataclass(frozen=True, kw_only=True)
class EachLog(Protocol):
    """Fits on the first `start_rows` of each log, tests on the rest, and scores all test rows as one."""

    start_rows: int = 400
    name = "each_log"
    pools = True

    def __post_init__(self) -> None:
        require(self.start_rows >= 20, f"protocol.start_rows={self.start_rows}: give 20 or more.")
        require((self.folds, self.repeats) == (5, 1), "protocol=each_log has one fold for each log, once.")

    def split(self, problem: Problem) -> Iterator[Split]:
        """A split for each log."""
        data, nothing = problem.data, np.empty(0, int)
        logs = data.machines
        if logs is None or data.ages is None:
            raise UserError("protocol=each_log needs logs: read the files with dataset=log.")
        units = problem.partition().units
        description = f"Each log was scored by a model of its own first {counted(self.start_rows, 'row')}."
        for number, log in enumerate(np.unique(logs)):
            start, rest = np.split(np.flatnonzero(logs == log), [self.start_rows])
            require(
                len(rest) and problem.can_train_on(start),
                f"A log of {counted(len(start) + len(rest), 'row')} cannot be split at {self.start_rows}: "
                "the start must hold each class that the model needs. Change protocol.start_rows.",
            )
            split = Split((0, number), start, nothing, rest, start, units=units, description=description)
            yield replace(split, test_train_ratio=len(rest) / len(start))

    def saves(self, problem: Problem) -> bool:
        """Only a lone log has one detector to save."""
        return len(np.unique(np.asarray(problem.data.machines))) == 1
