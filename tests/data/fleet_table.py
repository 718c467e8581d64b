"""Columns of a table from twenty machines, for tests of how its structure is found."""

import numpy as np
import pandas as pd

ROWS, MACHINES = 400, 20
RNG = np.random.default_rng(0)
COUNT = np.arange(ROWS)
STAMPS = pd.date_range("2024-01-25", periods=ROWS, freq="h")
MACHINE = RNG.permutation(COUNT % MACHINES)
BY_MACHINE = np.isin(MACHINE, [1, 4, 5, 9, 12, 17]) * 1
BY_CHANCE = (RNG.random(ROWS) < 0.2) * 1
BY_RATE = (np.random.default_rng(1).random(ROWS) < np.where(BY_MACHINE, 0.5, 0.1)) * 1
SENSORS = {f"s{k}": RNG.normal(size=MACHINES)[MACHINE] + 0.3 * RNG.normal(size=ROWS) for k in range(4)}
NAMES = np.char.add("P", MACHINE.astype(str))
ORDER = RNG.permutation(ROWS)


def same_groups(found, expected):
    return np.array_equal(pd.factorize(found)[0], pd.factorize(expected)[0])
