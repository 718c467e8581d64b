import numpy as np
import pandas as pd

from qexp.data.sources.table import Table

ROWS = 400
RNG = np.random.default_rng(0)
FAULT = RNG.random(ROWS) < 0.2
NOISE = RNG.normal(size=ROWS)
COIN = RNG.random(ROWS)
COUNT = np.arange(ROWS)
STAMPS = pd.date_range("2024-01-25", periods=ROWS, freq="h")


def load(folder, columns, **options):
    """A table of noise, these columns and the label."""
    pd.DataFrame({"x": NOISE, **columns, "Fault": FAULT * 1}).to_csv(folder / "a.csv", index=False)
    return Table(path=str(folder / "a.csv"), **{"label": " fault"} | options).load()
