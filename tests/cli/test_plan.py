"""`qexp plan`, and what a plan refuses later."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job

RNG = np.random.default_rng(0)
WORN = np.arange(300) // 10 % 5 == 0
PUMPS = pd.DataFrame(
    {
        "when": pd.date_range("2024-03-01", periods=50, freq="min").repeat(6),
        "pump": [f"P{number}" for number in range(6)] * 50,
        "heat ${C}": RNG.normal(size=300) + 3 * WORN,
        "flow": RNG.normal(size=300),
        "Schwere": WORN * RNG.integers(1, 4, 300),
        "state": np.where(WORN, "worn", "ok"),
    }
)


@pytest.mark.parametrize("kind", ["table", "log"])
def test_a_plan_is_shown_asked_about_and_written_as_a_data_set(qexp, kind):
    PUMPS.to_csv("my pumps.csv", index=False)
    command = (
        "plan",
        "my pumps.csv",
        f"dataset={kind}",
        "dataset.label=state",
        "--out",
        "lab/dataset/pumps.yaml",
    )
    asked = qexp(*command, status=2)
    assert "Clock: when. Machine: pump." in asked.out and "dataset.drop=[Schwere]" in asked.err
    assert not Path("lab").exists()
    assert "qexp --config-dir lab dataset=pumps" in qexp(*command, "dataset.drop=[Schwere]").out
    job = compose_job("dataset=pumps", folders=[Path("lab")])
    assert [job.dataset[key] for key in ("time", "group", "negative")] == ["when", "pump", "ok"]
    assert list(load_data(job).X) == ["heat ${C}", "flow"]
    assert job.threshold == compose_job(f"dataset={kind}", "dataset.path=a").threshold


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--out", "pumps.yaml"], "lab/dataset/pumps.yaml"),
        (["--out", "lab/dataset/table.yaml"], "another name"),
        (["--out", "lab/dataset/mine.yaml"], "is not replaced"),
        (["model=qnn"], "leave out model"),
    ],
)
def test_refusals(qexp, words, message):
    Path("lab/dataset").mkdir(parents=True)
    Path("lab/dataset/mine.yaml").write_text("path: a.csv\n")
    assert message in qexp("plan", "a.csv", *words, status=2).err


@pytest.mark.slow
def test_a_run_stores_its_plan_and_its_detector_refuses_what_does_not_fit(qexp):
    log = PUMPS[["when", "pump", "flow"]].assign(FLAG=0)
    log.to_csv("healthy.csv", index=False)
    log.assign(FLAG=WORN * 1).to_csv("later.csv", index=False)
    log.rename(columns={"pump": "asset"}).to_csv("renamed.csv", index=False)
    qexp("model=mahalanobis", "dataset=log", "dataset.path=healthy.csv")
    stored = json.loads(next(Path().rglob("plan.json")).read_text())
    assert stored["columns"] == {"when": "clock", "pump": "machine", "flow": "number", "FLAG": "number"}
    assert (
        "dataset.drop=[FLAG]" in qexp("evaluate", "latest", "later.csv", "dataset.label=FLAG", status=2).err
    )
    assert (
        "lacks the column 'pump'" in qexp("predict", "latest", "renamed.csv", "--out", "s.csv", status=2).err
    )
