"""Fitting and scoring a log with its views over time."""

import subprocess
import sys
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from qexp.detector.detector import Detector
from scripts.bench.experiments import experiment
from scripts.bench.harness import Case, Contender, Figures, Run, Trial, timed
from scripts.bench.inputs import write_csv
from scripts.bench.processes import QEXP, fastest, new_folder, run

ROWS, SENSORS, WINDOW = 10_000, 50, 64
BEFORE_THE_VIEWS = "8439c76"


def cases() -> Iterator[Trial | Case]:
    """A run beside that of the last commit without the views, its growth, and scoring beside STUMPY."""
    yield Trial(name=f"A run on a log of {ROWS:,} rows and {SENSORS} sensors", take=_whole_run, limit=2)
    yield Trial(name="A log of four times the rows", take=partial(_growth, 4 * ROWS, 10), limit=4.4)
    yield Trial(name="A log of four times the sensors", take=partial(_growth, ROWS, 40), limit=4.4)
    for model, sensors in product(("mahalanobis", "qae_density"), (1, 8)):
        yield Case(
            name=f"Scoring {ROWS:,} rows against {ROWS:,} healthy ones, {model}, sensors: {sensors}",
            size=ROWS,
            ours=partial(_ours, model, sensors),
            peers=[Contender(f"STUMPY, windows of {WINDOW}", partial(_stumpy, sensors))],
            judge=_both_find_the_pause,
            target=2,
        )


def _log(rows: int, sensors: int, *, seed: int = 0) -> pd.DataFrame:
    """Each sensor follows a cycle of its own, with noise."""
    periods = np.random.default_rng(sensors).uniform(20, 80, sensors)
    noise = np.random.default_rng(seed).normal(0, 0.1, (rows, sensors))
    values = np.sin(2 * np.pi * np.arange(rows)[:, None] / periods) + noise
    return pd.DataFrame(values.round(4), columns=[f"{chr(97 + i % 26)}{i // 26}_bar" for i in range(sensors)])


@cache
def _settings(rows: int, sensors: int, model: str = "qae_density") -> tuple[str, ...]:
    path = Path(f"log-{rows}-{sensors}.csv").absolute()
    write_csv(_log(rows, sensors), path)
    return f"model={model}", "dataset=log", f"dataset.path={path}"


def _whole_run() -> Figures:
    earlier, words = new_folder(), _settings(ROWS, SENSORS)
    archive = subprocess.check_output(["git", "archive", BEFORE_THE_VIEWS], cwd=Path(__file__).parents[3])
    subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)

    program = f"import sys; sys.path.insert(0, {str(earlier)!r}); import qexp.__main__"
    floor = fastest(lambda: run(sys.executable, "-c", program, *words, folder=new_folder()))
    ours = fastest(lambda: run(QEXP, *words, folder=new_folder()))
    return Figures(ours, {f"floor: qexp at {BEFORE_THE_VIEWS}": floor})


def _growth(rows: int, sensors: int) -> Figures:
    return Figures(_seconds(rows, sensors), {f"floor: {ROWS:,} rows, 10 sensors": _seconds(ROWS, 10)})


@cache
def _seconds(rows: int, sensors: int) -> float:
    _detector("qae_density", 1)  # loads the compiled code
    return timed(partial(experiment, *_settings(rows, sensors)))[0]


@cache
def _detector(model: str, sensors: int) -> Detector:
    detector = experiment(*_settings(ROWS, sensors, model)).detector
    assert detector
    return detector


def _paused(rows: int, sensors: int) -> pd.DataFrame:
    """A later log, whose first sensor stands nearly still for `WINDOW` rows in the middle."""
    table, pause = _log(rows, sensors, seed=1), slice(rows // 2, rows // 2 + WINDOW)
    table.iloc[pause, 0] = np.random.default_rng(2).normal(0, 0.1, WINDOW)
    return table


def _ours(model: str, sensors: int, rows: int) -> Run:
    detector, table = _detector(model, sensors), _paused(rows, sensors)
    return lambda: detector.predict(table)["score"].to_numpy()


def _stumpy(sensors: int, rows: int) -> Run:
    import stumpy

    pairs = list(zip(_paused(rows, sensors).to_numpy().T, _log(ROWS, sensors).to_numpy().T, strict=True))

    def profile() -> np.ndarray:
        each = [stumpy.stump(later, WINDOW, healthy, ignore_trivial=False).P_ for later, healthy in pairs]
        return np.pad(np.max(each, axis=0), (WINDOW - 1, 0))

    return profile


def _both_find_the_pause(theirs: np.ndarray, ours: np.ndarray) -> str:
    for scores in theirs, ours:
        if not 0 <= scores.argmax() - len(scores) // 2 < 2 * WINDOW:
            raise AssertionError(f"The highest score is at row {scores.argmax()}, away from the pause.")
    return "both find a pause"
