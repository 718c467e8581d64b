"""Runs that the releases stored are reported on and run again.

`store-1` is described in the tests of stores. `store-2` is what commit 8439c76 left, less figures and
detectors, after one small job in each of four experiments. Its `choices.json` has the settings that each
choice gave then.
"""

import json
import tarfile
from pathlib import Path

import pytest

from qexp.cli.parts.objects import build
from qexp.cli.parts.search import candidates
from qexp.cli.running.planning import compose_job
from qexp.migration.jobs import current_job
from qexp.tracking.store import Store
from tests.cli.conftest import qexp  # noqa: F401
from tests.tracking.harness import stored

NEEDED = {"frequencies": [81.1], "kraus": [[[0, 1], [1, 0]]], "path": "absent.csv"}


def unpack(number):
    with tarfile.open(Path(__file__).with_name(f"store-{number}.tar.xz")) as archive:
        archive.extractall(filter="data")


@pytest.mark.slow
@pytest.mark.parametrize(("number", "experiment"), [(1, "pumps"), (2, "quantum")])
def test_a_report_is_written(qexp, number, experiment):  # noqa: F811
    unpack(number)
    qexp("report", experiment)
    assert "bearing_sim" in Path("report/index.html").read_text("utf-8")


@pytest.mark.parametrize("experiment", ["quantum", "table", "series", "anomaly"])
@pytest.mark.slow
def test_a_format_2_run_gives_its_scores_again(qexp, experiment):  # noqa: F811
    unpack(2)
    (run,) = stored(experiment)
    assert "The scores are the same on all" in qexp("rerun", run.info.run_id).out


def test_a_format_1_run_is_rebuilt_from_its_parameters(qexp):  # noqa: F811
    unpack(1)
    shown = qexp("rerun", stored("pumps")[0].info.run_id).out
    assert "rebuilt from its parameters" in shown
    assert "The scores are the same on all 60 test rows" in shown
    assert len(stored("pumps")) == 4
    assert {each.name for each in Store().client.search_experiments()} >= {
        "pumps",
        "pumps (before the move, 1)",
    }


def test_every_choice_of_format_2_names_a_class_that_takes_its_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    unpack(2)
    job = compose_job().model_dump() | {"threshold": {"_target_": "qexp.evaluation.thresholds.Threshold"}}
    choices = json.loads(Path("choices.json").read_text())
    del choices["model=circuit"], choices["engine=ibm"]  # these would open a file or an account
    for choice, settings in choices.items():
        group = choice.partition("=")[0]
        given = {key: NEEDED[key] if value == "???" else value for key, value in settings.items()}
        migrated = current_job(job | {group: given}, two_classes=True)
        first = next(candidates({group: migrated[group]}, 1, 0))[1][group]
        assert ("_target_" in first) != isinstance(build(first, group), dict), choice


def test_todays_job_is_left_as_it_is():
    job = compose_job("model=logistic").model_dump()
    assert current_job(json.loads(json.dumps(job)), two_classes=True) == job
