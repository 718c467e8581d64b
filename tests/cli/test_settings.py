import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from qexp.cli.commands.list import GROUPS
from qexp.cli.config.grid import expand
from qexp.cli.config.jobs import describe_cell, with_secrets
from qexp.cli.config.quoting import parsed, quoted, spell, value_of, without_spaces
from qexp.cli.config.request import read_request
from qexp.cli.config.settings import leaves, value_at
from qexp.cli.parts.building import build_experiment
from qexp.cli.parts.objects import build
from qexp.cli.running.connections import unconnected
from qexp.cli.running.planning import compose_job
from qexp.errors import UserError
from qexp.questions import Answer

REQUEST = read_request([])
COMPOSER = REQUEST.composer
CHOICES = [f"{group}={option}" for group in GROUPS for option in COMPOSER.options(group)]
NEEDED = {"noise.kraus": "[[[0,1],[1,0]]]", "preprocessing.frequencies": "[81.1]"}


def cells(*words):
    request = read_request(words, sweep=True)
    return request, expand(request).cells


@pytest.mark.parametrize("choice", [choice for choice in CHOICES if not choice.startswith("study=")])
def test_every_choice_builds(choice):
    missing = [key for key, value in leaves(COMPOSER.compose([choice]).settings) if value == "???"]
    words = choice, *(f"{key}={NEEDED.get(key, 'absent.file')}" for key in missing)
    job = describe_cell(REQUEST.cell(words), REQUEST).job
    if any(key.startswith("model.") for key in missing):
        with pytest.raises(UserError, match=r"absent\.file"):
            build_experiment(job)
    else:
        assert build_experiment(unconnected(job)).model
    assert hasattr(build(job.dataset, "dataset"), "load")


@pytest.mark.slow
@pytest.mark.parametrize("study", COMPOSER.options("study"))
def test_every_study_names_choices_and_settings_that_exist(study):
    """Composing each of a study's jobs would take a minute, so this takes each value once."""
    request = read_request([f"study={study}"])
    assert request.sweep
    shared = dict(request.first.config.hydra.sweeper.params or {})
    for number, extra in enumerate(request.first.settings.get("grids", [{}])):
        words = [f"{key}={without_spaces(str(text))}" for key, text in (shared | extra).items()]
        axes = [COMPOSER.values(quoted(word, sweep=True, settings=request.first.settings)) for word in words]
        for word in (word for axis in axes for word in axis if COMPOSER.picks_choice(word)):
            assert parsed(word).value() in COMPOSER.options(parsed(word).key_or_group)
        if number < 4:
            cell = request.cell([*request.words, *(axis[-1] for axis in axes)])
            assert build_experiment(describe_cell(cell, request).job).model


def test_the_jobs_that_share_a_composition_are_what_hydra_composes_for_each():
    words = (
        "model=svm,logistic",
        "model.C=2,[1,3],{log:[1,9]},null",
        "+model.tol=${seed}",
        "training.shots=8,9",
    )
    request, found = cells(*words)
    assert len({repr(cell.settings) for cell in found}) == 16
    for cell in found[::3]:
        assert cell.settings == request.composer.compose(cell.words).settings


@pytest.mark.parametrize(
    ("words", "key", "wanted"),
    [
        (["model=svm", "+model.class_weight={0:1,1:5}"], "model.class_weight", {0: 1, 1: 5}),
        (["model=svm", "model={C:{log:[1,9]},gamma:auto}"], "model.C", {"log": [1, 9]}),
        (["model=svm", "model.C={_target_:builtins.float}"], "model.C", {"_target_": "builtins.float"}),
        (["model=svm", "+model.C=3", "~model.gamma"], "model.C", 3),
        (["dataset=table", "dataset.path=C:\\é (1), it's"], "dataset.path", "C:\\é (1), it's"),
        (
            ["dataset=table", "dataset.path=a", "dataset.date_format=%d %m %Y %H:%M"],
            "dataset.date_format",
            None,
        ),
        (["dataset=table", "dataset.path=a", "+dataset.only_when=rpm>100"], "dataset.only_when", None),
        (["dataset=adbench", "dataset.name=001_NAB"], "dataset.name", None),
        (["+threshold.false_events=1/week"], "threshold.false_events", None),
        (["engine.zne=[1,3,5]"], "engine.zne", [1, 3, 5]),
        (["training.device=fake_manila"], "training.engine.device", "fake_manila"),
        (["training.zne=[1,3]"], "training.engine.zne", [1, 3]),
    ],
)
def test_a_word_reaches_the_job(words, key, wanted):
    """None stands for the last word's text."""
    request = read_request(words)
    job = describe_cell(request.cell(request.words), request).job
    assert value_at(job.model_dump(), key) == (words[-1].partition("=")[2] if wanted is None else wanted)


@given(st.recursive(st.text() | st.integers() | st.booleans() | st.none(), st.lists, max_leaves=4))
def test_hydra_reads_back_any_value_as_it_was_spelt(value):
    assert value_of(f"model.value={spell(value)}") == value


def test_an_object_gets_text_and_objects_as_they_are():
    given = {"name": "cost ${USD}", "unknown": "???", "made": Answer("a data class", ())}
    assert build({"_target_": "argparse.Namespace"} | given, "model").__dict__ == given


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
    request = read_request(["model=svm", "study=wide"], folders=[tmp_path])
    cell = request.cell(request.words)
    assert cell.settings["model"]["C"] == {"log": [1, 9]}


@pytest.mark.parametrize(
    ("words", "shots"),
    [
        ("engine=batched engine.shots=16", None),
        ("engine=aer engine.shots=16 training.engine=aer", None),
        ("engine=batched engine.shots=16 training.shots=64", 64),
        ("training.engine=sampler", 1024),
        ("training.engine=${oc.env:UNSET,sampler} training.noise=${oc.env:UNSET,none}", 1024),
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
    assert [parsed(each).value() for each in COMPOSER.values(quoted(word, sweep=sweep))] == values


def test_a_choice_may_have_any_name_and_interpolations_may_be_nested(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/mon modèle.yaml").write_text("_target_: sklearn.svm.SVC")
    monkeypatch.setenv("SEED", "7")
    job = compose_job("model=mon modèle", "seed=${oc.decode:${oc.env:SEED}}", folders=[tmp_path])
    assert (job.choices["model"], job.seed) == ("mon modèle", 7)


def test_two_files_are_a_sweep_and_only_what_can_be_filled_in_is_interpolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LAB", "my lab, 2")
    (tmp_path / "a.csv").touch()
    paths = "dataset.path=a.csv,${oc.env:LAB}/b [${seed}].csv"
    request, found = cells("dataset=table", paths, "dataset.label=cost ${USD}")
    described = [describe_cell(cell, request) for cell in found]
    jobs = [with_secrets(each.job, each.secrets) for each in described]
    assert [(job.dataset["path"], job.dataset["label"]) for job in jobs] == [
        ("a.csv", "cost ${USD}"),
        ("my lab, 2/b [0].csv", "cost ${USD}"),
    ]


def test_a_value_narrows_a_studys_axis_and_an_optimiser_setting_passes_over_baselines():
    _, found = cells("study=autoencoders", "dataset=cwru", "model=pqae1,svm", "seed=1", "optimizer.epochs=2")
    assert [cell.settings["optimizer"].get("epochs") for cell in found] == [2, None]


def test_a_studys_axis_of_text_is_parted_at_each_comma():
    _, found = cells("dataset=table", "+hydra.sweeper.params.dataset.label=Torque [Nm], 007, 'a, b'")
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
        ("seed=-1", "give a number greater than or equal to 0"),
        ("model.layers=é", "give a valid integer"),
        ("noise.strengths=[0,1", "Check its brackets"),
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
        ("-m hydra/sweeper=optuna hydra.sweeper.storage=sqlite:///o.db", "Leave out hydra.sweeper.storage"),
        ("-m model=logistic,svm optimizer.epochs=2", "optimizer=none has no setting"),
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


@pytest.mark.slow
@pytest.mark.parametrize("word", ["--help", "model=typo", "modle=qnn", "list"])
def test_help_and_typos_load_no_slow_library(word):
    code = f"import sys; from qexp.cli.main import main; main([{word!r}]); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_list_describes_each_choice(qexp, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = [line for line in qexp("list").out.splitlines() if line[:3].strip() and line[0] == " "]
    assert len(lines) == len(CHOICES)
    assert all(len(line.split()) > 2 for line in lines)
