import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from qexp.cli.commands.list import GROUPS
from qexp.cli.config.composition import plain_settings
from qexp.cli.config.grid import expand
from qexp.cli.config.jobs import describe_cell
from qexp.cli.config.overrides import parse_override, spell, without_spaces
from qexp.cli.config.request import read_request
from qexp.cli.config.settings import leaves
from qexp.cli.parts.building import build_experiment
from qexp.cli.parts.objects import build
from qexp.cli.running.connections import unconnected
from qexp.cli.running.planning import compose_job
from qexp.errors import UserError

REQUEST = read_request([])
COMPOSER = REQUEST.composer
CHOICES = [f"{group}={option}" for group in GROUPS for option in COMPOSER.options(group)]
NEEDED = {"noise.kraus": "[[[0,1],[1,0]]]", "preprocessing.frequencies": "[81.1]"}


def cells(*words):
    request = read_request(words, sweep=True)
    return request, expand(request, request.first.config.hydra.sweeper.params).cells


@pytest.mark.parametrize("choice", [choice for choice in CHOICES if not choice.startswith("study=")])
def test_every_choice_builds(choice):
    missing = [key for key, value in leaves(COMPOSER.compose([choice]).settings) if value == "???"]
    words = choice, *(f"{key}={NEEDED.get(key, 'absent.file')}" for key in missing)
    overrides = [REQUEST.parse(word, sweep=False) for word in words]
    job = describe_cell(REQUEST.cell([(each, each.values[0]) for each in overrides]), COMPOSER).job
    if any(key.startswith("model.") for key in missing):
        with pytest.raises(UserError, match=r"absent\.file"):
            build_experiment(job)
    else:
        assert build_experiment(unconnected(job)).model
    assert hasattr(build(job.dataset, "dataset"), "load")


@pytest.mark.parametrize("study", COMPOSER.options("study"))
def test_every_study_names_choices_and_settings_that_exist(study):
    """Composing each of a study's jobs would take a minute, so this takes each value once."""
    request = read_request([f"study={study}"])
    assert request.sweep
    shared = dict(request.first.config.hydra.sweeper.params or {})
    for number, extra in enumerate(request.first.settings.get("grids", [{}])):
        axes = [
            request.parse(f"{key}={without_spaces(str(text))}", sweep=True)
            for key, text in (shared | extra).items()
        ]
        for axis in axes:
            options = COMPOSER.options(axis.key)
            assert not options or set(axis.values) <= set(options)
        if number < 4:
            cell = request.cell([(axis, axis.values[-1]) for axis in [*request.overrides, *axes]])
            assert build_experiment(describe_cell(cell, request.composer).job).model


@pytest.mark.parametrize(
    "words",
    [
        ["model=qsvm_rqnn_v2", "resampling=smote", "model.layers=3", "noise=all", "noise.strengths=[0,0.1]"],
        ["dataset=kepler", "model=bqae2", "optimizer.epochs=${seed}", "seed=4", "training.shots=8"],
        ["model=svm", "model.C=2", "+model.degree=2", "~model.gamma", "+model.class_weight={0:1,1:5}"],
        ["model=svm", "model={C:{log:[1,9]},gamma:auto}", "~experiment", "engine.shots={choose:[1,2]}"],
        ["dataset=table", r"dataset.path=C:\é (1), it's\\", "dataset.drop=[007,a b,${x}]", "+root=${root}"],
        ["engine=sampler", "engine.backend={_target_:a.B,name:'x y'}", "+engine.backend.more.deep=1"],
    ],
)
def test_a_sweeps_quick_settings_are_those_that_hydra_composes(words):
    request = read_request(words)
    cell = request.only_cell()
    assert cell.settings == plain_settings(request.composer.compose(request.hydra_words(cell)).config)


@given(st.recursive(st.text() | st.integers() | st.booleans() | st.none(), st.lists, max_leaves=4))
def test_hydra_reads_back_any_value_as_it_was_spelt(value):
    assert parse_override(f"model.value={spell('model.value', value)}", sweep=False).values == (value,)


@pytest.mark.parametrize("sweep", [[], ["-m"]])
@pytest.mark.parametrize(
    ("word", "wanted"),
    [
        ("model.C=3", 3),
        ("model.C={log:[1,9]}", {"log": [1, 9]}),
        ("model.C={choose:[2]}", {"choose": [2]}),
        ("model.class_weight={choose:[balanced,null]}", {"choose": ["balanced", None]}),
    ],
)
def test_a_search_is_replaced_and_never_merged(qexp, sweep, word, wanted):
    shown = yaml.safe_load(qexp(*sweep, "model=svm", word, "--cfg", "job").out)
    assert dict(leaves(shown))[word.partition("=")[0]] == wanted


def test_an_overlays_search_replaces_the_models(tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/wide.yaml").write_text("# @package _global_\nmodel: {C: {log: [1, 9]}}\n")
    cell = read_request(["model=svm", "study=wide"], folders=[tmp_path]).only_cell()
    assert cell.settings["model"]["C"] == {"log": [1, 9]}


@pytest.mark.parametrize(
    ("words", "shots"),
    [
        ("engine=batched engine.shots=16", None),
        ("engine=aer engine.shots=16 training.engine=aer", None),
        ("engine=batched engine.shots=16 training.shots=64", 64),
        ("training.engine=sampler", 1024),
        ("engine=sampler engine.shots=16 training.engine=sampler", 16),
    ],
)
def test_the_training_engine_has_settings_of_its_own(words, shots):
    job = compose_job(*words.split())
    assert (job.training.engine or job.engine)["shots"] == shots


def test_one_sampler_in_both_roles_is_one_object():
    assert compose_job("engine=sampler", "engine.budget=9", "training.engine=sampler").training.engine is None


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
        ("dataset.test_path=a (1),b.csv", False, ["a (1),b.csv"]),
        ("model.file=é [2].qasm", False, ["é [2].qasm"]),
        ("dataset.name=20news", False, ["20news"]),
        ("dataset.separator=,", True, [","]),
        ("model.inputs=θ", False, ["θ"]),
        ("dataset.window=range(2,4)", True, [2, 3]),
        ("dataset.group=null", False, [None]),
        ("seed=range(3)", True, [0, 1, 2]),
        ("noise.strengths=[0,0.1],[0.2]", True, [[0, 0.1], [0.2]]),
    ],
)
def test_values_are_taken_as_a_person_types_them(word, sweep, values):
    assert list(parse_override(word, sweep=sweep).values) == values


def test_two_files_are_a_sweep_and_only_what_can_be_filled_in_is_interpolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAB", "my lab, 2")
    (tmp_path / "a.csv").touch()
    paths = "dataset.path=a.csv,${oc.env:LAB}/b [${seed}].csv"
    request, found = cells("dataset=table", paths, "dataset.label=cost ${USD}")
    jobs = [describe_cell(cell, request.composer).job for cell in found]
    assert [(job.dataset["path"], job.dataset["label"]) for job in jobs] == [
        ("a.csv", "cost ${USD}"),
        ("my lab, 2/b [0].csv", "cost ${USD}"),
    ]


def test_a_value_narrows_a_studys_axis_and_an_optimiser_setting_passes_over_baselines():
    _, found = cells("study=autoencoders", "dataset=cwru", "model=pqae1,svm", "seed=1", "optimizer.epochs=2")
    assert [cell.settings["optimizer"].get("epochs") for cell in found] == [2, None]


def test_a_studys_axis_of_text_is_parted_at_each_comma():
    request = read_request(["dataset=table"], sweep=True)
    found = expand(request, {"dataset.label": "Torque [Nm], 007, 'a, b'"}).cells
    assert [cell.settings["dataset"]["label"] for cell in found] == ["Torque [Nm]", "007", "a, b"]


def test_a_glob_sweeps_the_choices_that_match():
    assert [cell.choices["model"] for cell in cells("model=glob(bqae*)")[1]] == ["bqae1", "bqae2", "bqae4"]


def test_escape_sequences_are_shown_as_text(qexp, pumps):
    assert r"'\x1b[2Jqnn'" in qexp("model='\x1b[2Jqnn'", status=2).err
    pumps.rename(columns={"Mode": "\x1b]0;title\x07"}).to_csv("\x1b[31m.csv", index=False)
    words = "dataset=table", "dataset.path=\x1b[31m.csv", "dataset.label=State", "dataset.positive=worn"
    shown = qexp("-m", "model=logistic", "protocol.folds=2", *words)
    assert "\x1b" not in shown.out + shown.err
    assert shown.out.count(r"\x1b[31m.csv") >= 2  # in a line, and in the table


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
        ("training.shotz=2", "Did you mean 'training.shots'"),
        ("~noise", "as in noise=NAME"),
        ("~preprocessing", "as in preprocessing=NAME"),
        ("~seed", "needs `seed`"),
        ("model._target_=os.path", "is no class or function"),
        ("hydra.nonsense=1", "Could not override 'hydra.nonsense'"),
        ("hydra/sweeper=optuna", "add -m"),
        ("hydra/launcher=jobib", "Did you mean 'joblib'"),
        ("--config-name absent", "Cannot find primary config 'absent'"),
        ("seed=${oc.env:NO_SUCH_VARIABLE}", "NO_SUCH_VARIABLE"),
        ("-m model=glob(nothing*)", "gives no value"),
        ("-m seed=interval(0,5)", "hydra/sweeper=optuna"),
        ("-m seed=range(1000000000)", "1,000,000,000 values"),
        ("-m dataset.severity=range(0,1,1e-12)", "1,000,000,000,000 values"),
        ("-m seed=range(1000) dataset.seed=range(1000)", "1,000,000 jobs"),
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


@pytest.mark.parametrize("word", ["--help", "model=typo", "modle=qnn", "list"])
def test_help_and_typos_load_no_slow_library(word):
    code = f"import sys; from qexp.cli.main import main; main([{word!r}]); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_list_describes_each_choice(qexp, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = [line for line in qexp("list").out.splitlines() if line[:3].strip() and line[0] == " "]
    assert len(lines) == len(CHOICES)
    assert all(len(line.split()) > 2 for line in lines)
