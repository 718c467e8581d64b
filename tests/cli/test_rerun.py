import json
import shutil
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir
from sklearn.metrics import f1_score

import qexp as package
from qexp.cli.config.composition import VERSION_BASE
from qexp.errors import UserError
from qexp.job import Job
from qexp.tracking.store import Store
from tests.tracking.harness import puppet, stored

PUMPS = "dataset=table", "dataset.path=pumps.csv", "dataset.label=State", "dataset.positive=worn"


def job_file(run):
    with Store().files(run, "job.json") as path:
        return path


@pytest.mark.slow
def test_python_runs_the_command_lines_job(qexp):
    words = "dataset.rows=100", "protocol.folds=2", "optimizer.evaluations=40"
    finished = package.run(*words)
    qexp(*words)
    first, second = stored()
    assert finished.run_id in (first.info.run_id, second.info.run_id)
    assert first.data.metrics["test_f1"] == second.data.metrics["test_f1"] == finished.metrics["test_f1"]
    folds = [f1_score(fold.label, fold.prediction) for _, fold in finished.scores.groupby("fold")]
    assert finished.metrics["test_f1"] == pytest.approx(sum(folds) / 2)
    assert Job.model_validate_json(job_file(first).read_bytes()) == finished.job
    assert finished.detector is not None


@pytest.mark.parametrize(("word", "message"), [("modle=qnn", "Did you mean"), ("study=smoke", "one job")])
def test_python_raises_what_the_command_line_prints(qexp, word, message):
    with pytest.raises(UserError, match=message):
        package.run(word)


def test_python_leaves_the_callers_own_hydra_as_it_was(qexp, tmp_path):
    (tmp_path / "theirs.yaml").write_text("answer: 42\n")
    with initialize_config_dir(str(tmp_path), **VERSION_BASE):
        package.run("model=logistic", "dataset.rows=100", "protocol.folds=2")
        assert compose("theirs").answer == 42


def test_a_rerun_says_whether_the_scores_are_the_same_and_what_has_changed(qexp, pumps):
    pumps.to_csv("pumps.csv", index=False)
    qexp(
        *PUMPS,
        "model=svm",
        "model.C=1",
        "model.class_weight={0:1,1:3}",
        "protocol.folds=2",
        "experiment=mine",
    )
    (run,) = stored("mine")
    shutil.move("pumps.csv", "moved.csv")
    assert "pumps.csv" in qexp("rerun", "latest", status=2).err
    shown = qexp("rerun", run.info.run_id[:8], "dataset.path=moved.csv").out
    assert "The scores are the same on all 200 test rows" in shown
    assert stored("mine")[0].data.tags["qexp.rerun_of"] == run.info.run_id
    pumps.loc[7, "Speed"] += 50
    pumps.to_csv("pumps.csv", index=False)
    shown = qexp("rerun", run.info.run_id, status=1).out
    assert "The scores differ" in shown
    assert "Changed since then: the data." in shown


@pytest.mark.slow
def test_a_rerun_uses_the_stored_job_and_not_todays_files(qexp, tmp_path):
    qexp(*puppet(tmp_path))
    path = Path("mine/model/puppet.yaml")
    path.write_text(path.read_text().replace("C: 1.0", "C: 0.001"))
    assert "are the same" in qexp("rerun", "latest").out
    assert {json.loads(job_file(run).read_text())["model"]["C"] for run in stored()} == {1.0}
    assert stored()[0].data.params == stored()[1].data.params


@pytest.mark.slow
def test_a_run_without_a_stored_job_is_rebuilt_from_its_parameters(qexp, pumps, monkeypatch):
    pumps.assign(State=(pumps.State == "worn").astype(int)).to_csv("pumps.csv", index=False)
    qexp(
        *PUMPS,
        "dataset.positive=1",
        "model=svm",
        "+model.tol=0.01",
        "protocol.folds=2",
        "seed=3",
        "threshold.method=best_f1",
    )
    monkeypatch.setattr(Store, "job", lambda self, run: None)
    shown = qexp("rerun", "latest").out
    assert "rebuilt from its parameters" in shown
    assert "are the same" in shown
