"""`qexp predict` on long logs, and on rows that come one at a time."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

from qexp import load_detector
from qexp.detector.events import EventFinder
from qexp.detector.watch import Watch
from scripts.bench.harness import Case, Contender, Figures, Goal, Run, Trial, agree
from scripts.bench.processes import QEXP, Usage, run

ROWS, SENSORS, LIVE_ROWS = 1_000_000, 8, 200


def cases() -> Iterator[Goal]:
    """Memory beside a tenth of the rows, and the cost of the past and the events beside the model's."""
    yield Trial(name=f"Peak memory on a log of {10 * ROWS:,} rows", take=_tenfold, limit=1.2, memory=True)
    for model in "qae_density", "knn":
        yield Trial(name=f"A log's events, {model}", take=partial(_overhead, model), limit=0.5)
    trees = Contender("River HalfSpaceTrees, for the score alone", _half_space_trees)
    for model in "mahalanobis", "qae_density":
        yield Case(
            name=f"{LIVE_ROWS} live rows, {model}", size=LIVE_ROWS, ours=partial(_live, model), peers=[trees]
        )


def _log(first: int, rows: int) -> pd.DataFrame:
    """A reading a second, with a fault of a minute once a day."""
    rng, seconds = np.random.default_rng(first), first + np.arange(rows)
    values = rng.normal(size=(rows, SENSORS))
    values[:, 0] += 6 * (seconds % 86_400 > 86_340)
    table = pd.DataFrame(values.round(3)).add_prefix("sensor ")
    return table.assign(time=pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"))


@cache
def _detector(model: str) -> Path:
    _log(0, 3000).to_csv("healthy.csv", index=False)
    run(QEXP, "dataset=log", "dataset.path=healthy.csv", f"model={model}", "engine=batched")
    run(QEXP, "export", "latest", "--out", model)
    return Path(model)


def _predict(rows: int) -> Usage:
    import pyarrow as pa
    from pyarrow import csv

    with Path("log.csv").open("wb") as sink:
        for first in range(0, rows, ROWS):
            table = pa.Table.from_pandas(_log(first, ROWS))
            csv.write_csv(table, sink, csv.WriteOptions(include_header=not first))
    outputs = "--out", "scores.csv", "--events", "events.csv", "--plot", "page.html"
    return run(QEXP, "predict", _detector("mahalanobis"), "log.csv", *outputs, says=f"{rows:,}")


def _tenfold() -> Figures:
    floor, usage = _predict(ROWS), _predict(10 * ROWS)
    return Figures(usage.peak, {f"floor: {ROWS:,} rows": floor.peak}, f"in {usage.seconds:.0f} s")


def _overhead(model: str) -> Figures:
    """What gathering the events adds to reading and scoring a log."""
    detector, frame = load_detector(_detector(model)), _log(3000, 100_000)
    start = perf_counter()
    scored = Watch(detector).score(detector.reader.from_frame(frame))
    own, start = perf_counter() - start, perf_counter()
    events = EventFinder().add(scored)
    return Figures(perf_counter() - start, {"floor: scoring": own}, f"{len(events)} events")


def _live(model: str, rows: int) -> Run:
    """Each row is a dictionary. The same rows come on every run, and must score as they do in one table."""
    detector, table = load_detector(_detector(model)), _log(3000, rows)
    samples = table.to_dict("records")

    def answers() -> list[pd.DataFrame]:
        live = detector.live()
        return [live.predict(sample) for sample in samples]

    agree([pd.concat(answers())["score"]], [detector.predict(table)["score"]], 1e-6, "A live row")

    def timed() -> None:
        answers()

    return timed


def _half_space_trees(rows: int) -> Run:
    from river import anomaly, preprocessing

    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
    for sample in _log(0, 3000).drop(columns="time").to_dict("records"):
        model.learn_one(sample)
    samples = _log(3000, rows).drop(columns="time").to_dict("records")

    def timed() -> None:
        for sample in samples:
            model.score_one(sample)

    return timed
