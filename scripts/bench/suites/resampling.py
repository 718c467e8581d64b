"""QSMOTE beside SMOTE. Their new rows differ by design, so only the classes' sizes are compared."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE

from qexp import QSMOTE
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.inputs import components


def cases() -> Iterator[Case]:
    """One row in eight is a fault."""
    for rows, width in (1_000, 8), (100_000, 8), (5_000, 200):
        yield Case(
            name=f"QSMOTE, {rows:,} rows of {width}",
            size=rows,
            ours=partial(_resample, QSMOTE, width),
            peers=[Contender("imbalanced-learn's SMOTE", partial(_resample, SMOTE, width))],
        )


def _resample(sampler: Any, width: int, rows: int) -> Run:
    X, y = components(rows, width)
    return lambda: (np.bincount(sampler(random_state=0).fit_resample(X, y)[1]),)
