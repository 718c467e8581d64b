import subprocess
import sys

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from qexp.cli.building import build_experiment
from qexp.cli.commands.list import GROUPS
from qexp.cli.composition import CONF, Composer
from qexp.cli.grid import expand
from qexp.cli.objects import build
from qexp.cli.overrides import parse_override
from qexp.cli.planning import _job

COMPOSER = Composer()
CHOICES = [f"{group}={option}" for group in GROUPS for option in COMPOSER.options(group)]
NEEDED = {"dataset": "dataset.path=x", "noise": "noise.kraus=[[[0,1],[1,0]]]"}


@pytest.mark.parametrize("choice", CHOICES)
def test_every_choice_builds(choice):
    group = choice.split("=")[0]
    extra = [NEEDED[group]] if "???" in repr(COMPOSER.compose([choice]).settings) else []
    cells = expand(COMPOSER, [choice, *extra], sweep=False).cells
    assert (len(cells) > 1) == (group == "study")
    grid = expand(COMPOSER, [choice, *extra], sweep=False)
    for cell in grid.cells:
        job = _job(cell, grid, COMPOSER).job
        assert build_experiment(job).model.candidates
        assert hasattr(build(job.dataset, "dataset"), "load")


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["model=qsvm_rqnn_v2", "resampling=smote", "model.layers=3", "noise=all", "noise.strengths=[0,0.1]"],
        ["dataset=kepler", "model=bqae2", "optimizer.epochs=${seed}", "seed=4"],
        ["model=svm", "model.C=2", "+model.degree=2", "~model.gamma", "dataset=cwru_raw"],
    ],
)
def test_settings_are_those_that_hydra_composes(words):
    with initialize_config_dir(str(CONF), version_base="1.3"):
        words_for_hydra = [word.replace("model.C=2", "~model.C") for word in words] + ["+model.C=2"] * (
            "model.C=2" in words
        )
        wanted = OmegaConf.to_container(compose("config", words_for_hydra), resolve=True)
    assert expand(COMPOSER, words, sweep=False).cells[0].settings == wanted


@pytest.mark.parametrize(
    ("word", "sweep", "values"),
    [
        ("dataset.path=données (2024), v=2/a [x].csv", True, ["données (2024), v=2/a [x].csv"]),
        ("dataset.label=Torque [Nm]", False, ["Torque [Nm]"]),
        ("dataset.label=Fault, type", True, ["Fault, type"]),
        ("dataset.label='a,b'", True, ["a,b"]),
        ("dataset.label=007", False, ["007"]),
        ("dataset.positive=1,2", True, ["1", "2"]),
        (
            "dataset.drop=[Air [K], Flow (a,b),'c, d',operator's id,e's]",
            True,
            [["Air [K]", "Flow (a,b)", "c, d", "operator's id", "e's"]],
        ),
        ("dataset.group=null", False, [None]),
        ("seed=range(3)", True, [0, 1, 2]),
        ("noise.strengths=[0,0.1],[0.2]", True, [[0, 0.1], [0.2]]),
    ],
)
def test_values_are_taken_as_a_person_types_them(word, sweep, values):
    assert list(parse_override(word, sweep=sweep).values) == values


def test_two_files_are_a_sweep_and_text_is_never_interpolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").touch()
    cells = expand(
        COMPOSER, ["dataset=table", "dataset.path=a.csv,b.csv", "dataset.label=${seed}"], sweep=True
    ).cells
    assert [(cell.settings["dataset"]["path"], cell.settings["dataset"]["label"]) for cell in cells] == [
        ("a.csv", "${seed}"),
        ("b.csv", "${seed}"),
    ]


def test_a_value_narrows_a_studys_axis_and_an_optimiser_setting_passes_over_baselines():
    cells = expand(
        COMPOSER, ["study=autoencoders", "dataset=cwru", "seed=1", "optimizer.epochs=2"], sweep=False
    ).cells
    assert len(cells) == 16
    assert [cell.settings["optimizer"].get("epochs") for cell in cells] == [2] * 13 + [None] * 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model=qsvm_rqn_v1", "Did you mean 'qsvm_rqnn_v1'"),
        ("modle=qnn", "Did you mean 'model'"),
        ("model.timestep=2", "Did you mean 'model.timesteps'"),
        ("+model.timestep=2", "Did you mean 'model.timesteps'"),
        ("timesteps=2", "Did you mean 'model.timesteps'"),
        ("+sed=2", "Did you mean 'seed'"),
        ("-m model=qsvm_rqnn_v1,qnn model.timesteps=1,2", "model=qnn has no setting 'model.timesteps'"),
        ("model=logistic optimizer.epochs=2", "optimizer=none has no setting"),
        ("model.timesteps=1,2", "add -m"),
        ("model.timesteps=3", "does not divide the 8 components. Choose one of 1, 2, 4, 8"),
        ("model.layers=two", "model.layers=two is not valid: give a valid integer"),
        ("noise=all noise.strengths=[0,1.5]", "1.5: each is a probability, from 0 to 1"),
        ("noise.placement=gates", "give 'readout' or 'gate'"),
        ("training.engine=aerr", "Did you mean 'aer'"),
        ("dataset=table", "dataset.path has no value"),
        ("dataset=table dataset.path=absent.csv", "absent.csv"),
        ("dataset.rows=100 dataset.fault_share=0.03", "has 3 rows, too few to split into 5 folds"),
        ("model=svm model.C=-1", "'C' parameter of SVC"),
        ("reprot", "Did you mean 'report'"),
        ("report", "no mlflow.db here"),
        ("predict latest", "required"),
        ("--fast", "unrecognized arguments: --fast"),
    ],
)
def test_a_mistake_gets_a_short_message(qexp, words, message):
    shown = qexp(*words.split(), status=2).err
    assert message in shown
    assert len(shown.splitlines()) <= 2


@pytest.mark.parametrize("word", ["--help", "model=typo", "list"])
def test_help_and_typos_load_no_slow_library(word):
    code = f"import sys; from qexp.cli.main import main; main([{word!r}]); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_list_describes_each_choice(qexp, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = [line for line in qexp("list").out.splitlines() if line[:3].strip() and line[0] == " "]
    assert len(lines) == len(CHOICES)
    assert all(len(line.split()) > 2 for line in lines)
