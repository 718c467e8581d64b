"""Hydra's flags, settings and plug-ins do what they do in any Hydra application."""

import json
import time
from pathlib import Path

import pytest
import yaml

from qexp.cli.config.jobs import describe_cell
from qexp.cli.config.request import read_request
from qexp.cli.parts.objects import build
from qexp.cli.running.planning import compose_job
from qexp.tracking.store import Store
from tests.tracking.harness import litter, puppet, stored

QUICK = ["model=logistic", "dataset.rows=100", "protocol.folds=2"]
RECORDER = """\
from hydra.experimental.callback import Callback


class Recorder(Callback):
    def __init__(self, path):
        self.path = path

    def on_multirun_start(self, config, **options):
        print("sweep", file=open(self.path, "a"))

    def on_job_end(self, config, job_return, **options):
        print(config.model.act, job_return.status.name, file=open(self.path, "a"))
"""


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_by_default_hydra_leaves_no_folder(qexp):
    qexp(*QUICK)
    qexp("-m", *QUICK)
    assert not {"outputs", "multirun", ".hydra", "qexp.log"} & {path.name for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("--cfg hydra", "ResumingSweeper"),
        ("--cfg job --package protocol protocol.folds=3", "folds: 3"),
        ("seed=7 dataset.seed=${seed} --cfg job --resolve -p dataset", "seed: 7"),
        ("-m seed=6,7 dataset.rows=${seed}0 --cfg job --resolve", "rows: '70'"),
        ("--info defaults model=qnn", "model/qnn"),
        ("--info plugins", "QueueLauncher"),
        ("--hydra-help", "--shell-completion"),
        ("-sc install=bash", "hydra_bash_completion"),
    ],
)
def test_a_flag_shows_what_it_asks_for_and_runs_nothing(qexp, words, text):
    assert text in qexp(*words.split()).out
    assert not list(Path().iterdir())


def test_the_shell_completes_a_choice(qexp, monkeypatch):
    monkeypatch.setenv("COMP_LINE", "qexp model=bqae")
    assert qexp("-sc", "query=bash").out.split() == ["model=bqae1", "model=bqae2", "model=bqae4"]


@pytest.mark.slow
def test_a_primary_file_of_the_users(qexp):
    write("lab/mine.yaml", "defaults: [config, {override model: logistic}, _self_]\nseed: 5\n")
    qexp("--config-dir", "lab", "--config-name", "mine", *QUICK[1:])
    assert {"model": "logistic", "seed": "5"}.items() <= stored()[0].data.params.items()


@pytest.mark.slow
def test_a_job_runs_in_the_folder_that_hydra_makes_and_the_store_stays(qexp, tmp_path):
    words = [word for word in puppet(tmp_path) if word != "-m"]
    qexp(*words, "hydra.run.dir=out (1)/${seed}", "hydra.job.chdir=true", "seed=3")
    assert yaml.safe_load(Path("out (1)/3/.hydra/config.yaml").read_text())["seed"] == 3
    assert list(Path("out (1)/3").glob("began-*"))
    qexp("-m", *words, "seed=4,5", "hydra.sweep.dir=swept", "hydra.job.chdir=true")
    assert {path.parent.name for path in Path("swept").glob("*/began-*")} == {"0", "1"}
    assert len(stored()) == 3
    assert [path.name for path in Path().rglob("mlflow.db")] == ["mlflow.db"]


@pytest.mark.slow
def test_hydras_resolvers_fill_in_each_job(qexp):
    before = time.strftime("%Y")
    qexp("-m", *QUICK, "dataset.seed=0,1", "seed=${hydra:job.num}", "experiment=${now:%Y}-${now:%f}")
    name = Store().experiment(None).name
    assert name[:4] in (before, time.strftime("%Y"))
    assert sorted(run.data.params["seed"] for run in stored(name)) == ["0", "1"]


@pytest.mark.slow
@pytest.mark.parametrize("launcher", [[], ["hydra/launcher=joblib", "hydra.launcher.n_jobs=1"]])
def test_callbacks_hear_of_each_job(qexp, tmp_path, launcher):
    words = puppet(tmp_path)
    write("mine/recorder.py", RECORDER)
    callback = "+hydra.callbacks.mine={_target_:recorder.Recorder,path:heard.txt}"
    qexp(*words, callback, "model.act=none,raise", *launcher, status=1)
    assert Path("heard.txt").read_text().splitlines() == ["sweep", "none COMPLETED", "raise FAILED"]


@pytest.mark.slow
def test_the_sweepers_axes_can_be_given_on_the_command_line(qexp):
    qexp("-m", *QUICK, "+hydra.sweeper.params.seed=0,1", "+hydra.sweeper.params.dataset.seed=7")
    found = sorted((run.data.params["seed"], run.data.params["dataset.seed"]) for run in stored())
    assert found == [("0", "7"), ("1", "7")]


@pytest.mark.slow
def test_hydras_own_sweeper_works(qexp):
    qexp("-m", *QUICK, "seed=0,1", "hydra/sweeper=basic")
    assert len(stored()) == 2


@pytest.mark.slow
def test_optuna_maximises_the_validation_score(qexp):
    pytest.importorskip("optuna")
    words = "-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=4", "hydra.sweeper.sampler.seed=0"
    words += (
        "model=svm",
        "dataset.rows=300",
        "dataset.severity=2",
        "protocol.folds=2",
        "model.gamma=tag(log,interval(0.001,10))",
        "model.C=1",
        "hydra.sweep.dir=out",
    )
    qexp(*words)
    store = Store()
    scores = {run.data.params["model.gamma"]: store.summary(run).validation_score for run in stored()}
    best = yaml.safe_load(Path("out/optimization_results.yaml").read_text())
    assert len(scores) == 4
    assert best["best_value"] == max(scores.values()) > min(scores.values())
    assert best["best_value"] == scores[json.dumps(best["best_params"]["model.gamma"])]
    qexp(*words)  # the same trials again, which the store has
    assert len(stored()) == 4
    leaking = [word for word in words if word != "protocol.folds=2"]
    assert "would optimise test scores" in qexp(*leaking, "protocol=paper", status=2).err
    assert not litter()


def test_a_folder_of_overlays_leaves_experiment_its_other_use(qexp):
    write("lab/experiment/small.yaml", "# @package _global_\nseed: 9\n")
    words = "experiment=small", "+experiment=small", "experiment=my pumps"
    requests = [read_request([word], folders=[Path("lab")]) for word in words]
    found = [describe_cell(request.cell(request.words), request) for request in requests]
    assert [(each.experiment, each.job.seed) for each in found] == [
        ("small", 9),
        ("small", 9),
        ("my pumps", 0),
    ]


def test_a_group_can_be_placed_in_another_package():
    job = compose_job("+engine@training.engine=aer", "training.engine.shots=8")
    assert (job.training.engine["_target_"], job.training.engine["shots"]) == (job.engine["_target_"], 8)
    assert job.engine["shots"] is None


def test_partial_and_positional_arguments_are_built():
    rounded = build({"_target_": "builtins.round", "_partial_": True, "ndigits": 1}, "model.rounding")
    assert rounded(0.26) == 0.3
    assert build({"_target_": "fractions.Fraction", "_args_": [1, 4]}, "model.share") == 0.25
