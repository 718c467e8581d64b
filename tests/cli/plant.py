"""A plant's log, for the tests of the commands that score one."""

import numpy as np
import pandas as pd

FAULT = slice(600, 700)


def plant(first, rows, seed=0):
    """A reading a minute, from minute `first` on. The bearing warms slowly all the time, which is healthy."""
    rng, minutes = np.random.default_rng(seed), first + np.arange(rows)
    load = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-08") + pd.to_timedelta(minutes, "min"),
            "flow": 30 + load + 0.2 * rng.normal(size=rows),
            "current": 5 + 0.5 * load + 0.1 * rng.normal(size=rows),
            "<b>bearing</b>": 60 + minutes / 300 + 0.1 * rng.normal(size=rows),
            "pressure": rng.normal(2, 0.1, rows),
        }
    )


def later(seed=1):
    table = plant(1500, 1200, seed).assign(state="ok")
    table.iloc[FAULT, 1] -= 2
    table.iloc[FAULT, -1] = "leak"
    return table
