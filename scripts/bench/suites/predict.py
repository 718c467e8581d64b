"""`qexp predict` on long files."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import pandas as pd

from qexp import load_detector
from scripts.bench.detectors import exported
from scripts.bench.harness import Figures, Trial, agree
from scripts.bench.inputs import sensor_file
from scripts.bench.processes import QEXP, Usage, python, run

ROWS, QUANTUM = 1_000_000, "qsvm_rqnn_v1"
_PANDAS = "import sys, pandas as pd; pd.read_csv(sys.argv[1]); pd.read_pickle('result.pkl').to_csv('floor.csv', index=False)"  # noqa: E501


def cases() -> Iterator[Trial]:
    """Time beside pandas, and memory beside a tenth of the rows."""
    for model in QUANTUM, "logistic":
        yield Trial(
            name=f"qexp predict, {model}, {ROWS:,} rows", take=partial(_beside_pandas, model), limit=3
        )
    yield Trial(
        name=f"Peak memory of qexp predict, {10 * ROWS:,} rows", take=_tenfold, limit=1.2, memory=True
    )


@cache
def _predict(model: str, file: Path, rows: int) -> Usage:
    return run(QEXP, "predict", exported(model), file, "--out", f"{model}-{rows}.csv", says=f"{rows:,}")


def _beside_pandas(model: str) -> Figures:
    file, detector = sensor_file(ROWS), load_detector(exported(model))
    # This also compiles whatever scoring needs, before the command is timed.
    expected = detector.predict(detector.reader.from_frame(pd.read_csv(file, nrows=50_000)))["score"]
    seconds, result = _predict(model, file, ROWS).seconds, pd.read_csv(f"{model}-{ROWS}.csv")
    agree([expected], [result["score"][: len(expected)]], 1e-9, "The Python API")
    result.to_pickle("result.pkl")
    floor = {"floor: pandas reads the file and writes the result": python(_PANDAS, file).seconds}
    return Figures(seconds, floor, f"{result['prediction'].mean():.0%} alarms")


def _tenfold() -> Figures:
    file, long = sensor_file(ROWS), Path("long.csv")
    head, body = file.read_bytes().split(b"\n", 1)
    with long.open("wb") as sink:
        sink.writelines([head, b"\n", *[body] * 10])
    usage, floor = _predict(QUANTUM, long, 10 * ROWS), _predict(QUANTUM, file, ROWS)
    return Figures(usage.peak, {f"floor: {ROWS:,} rows": floor.peak}, f"in {usage.seconds:.0f} s")
