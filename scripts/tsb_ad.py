"""What `study=time_series` cannot show of TSB-AD: the alarms, and VUS-PR under the benchmark's own protocol.

Run it as `python -m scripts.tsb_ad model=qae_density`, with any further settings.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.cli.parts.building import build_experiment
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job
from qexp.evaluation.scores.volume import vus_pr
from qexp.reports.published import TSB_AD

AFTERMATH, SPREAD = 256, 64


def figures(name: str, *settings: str) -> dict[str, float]:
    """Those of one series. False alarms leave out the `AFTERMATH` of each fault.

    For the whole file, each row takes the mean of its own score and the next ones, `SPREAD` in all.
    """
    job = compose_job("dataset=tsb_ad", f"dataset.name={name}", "engine=batched", *settings)
    data = load_data(job)
    result = replace(build_experiment(job), baselines={}).run(data)
    assert result.detector and data.y is not None and data.near_miss is not None
    (tested,) = result.scores
    faulty, alarms = tested["label"] > 0, tested["prediction"] > 0
    faults = np.flatnonzero(np.diff(faulty, prepend=False, append=False)).reshape(-1, 2)
    healthy = ~faulty
    for _, stop in faults:
        healthy[stop : stop + AFTERMATH] = False
    early = result.detector.predict(data.take(np.arange(tested["row"][0])))["score"]
    backwards = pd.Series(np.concatenate([early, tested["score"]])[::-1])
    spread = backwards.rolling(SPREAD, min_periods=1).mean().to_numpy()[::-1]
    return {
        "causal": vus_pr(faulty, tested["score"], data.near_miss),
        "whole": vus_pr(data.y > 0, spread, data.near_miss),
        "forecast": vus_pr(faulty, result.references["forecast"][0]["score"], data.near_miss),
        "caught": sum(alarms[start:stop].any() for start, stop in faults),
        "faults": len(faults),
        "false alarms": alarms[healthy].mean(),
    }


def table(*settings: str) -> pd.DataFrame:
    """A row of `figures` for each series that has published ones."""
    return pd.DataFrame.from_dict({name: figures(name, *settings) for (name,) in TSB_AD}, orient="index")


def summary(series: pd.DataFrame) -> dict[str, float]:
    """Mean VUS-PR, the share of all faults that were caught, and the median false-alarm rate."""
    return {
        **series[["causal", "whole", "forecast"]].mean(),
        "caught": series["caught"].sum() / series["faults"].sum(),
        "false alarms": series["false alarms"].median(),
    }


if __name__ == "__main__":
    every = table(*sys.argv[1:])
    parts = {"all": every, "tuned on": every.drop(every.index[2::3]), "held out": every[2::3]}
    print(every.round(3).to_string())
    print(pd.DataFrame({name: summary(part) for name, part in parts.items()}).round(4))
