import io
import json
import shlex
import sys
from pathlib import Path

import pytest

import qexp as package
from qexp.cli.asking import answered, keeping
from qexp.cli.parts.objects import locate
from qexp.questions import Answer, OpenQuestions, Question
from qexp.tracking.store import Store
from tests.tracking.harness import stored

CURIOUS = """\
from dataclasses import replace

from qexp.data.simulated import Bearings
from qexp.questions import Answer, OpenQuestions, Question


def about(name):
    answers = [Answer(f"If {verb}", (f"'dataset.{verb}=[{name}]'",)) for verb in ("drop", "keep")]
    return Question(f"Is '{name}' known beforehand?", tuple(answers))


def load(drop, keep, columns):
    unsettled = [about(name) for name in columns if name not in [*drop, *keep]]
    if "unreadable" in columns and unsettled:
        raise OpenQuestions(unsettled)
    return replace(Bearings(rows=100).load(), questions=tuple(unsettled))
"""
WORDS = "--config-dir", "lab", "dataset=curious", "model=logistic", "protocol.folds=2"


@pytest.fixture
def curious(qexp):
    """A data set that asks about each of its columns."""
    Path("lab/dataset").mkdir(parents=True)
    Path("lab/curious_data.py").write_text(CURIOUS)
    lines = "_target_: curious_data.load", "drop: []", "keep: [serial]", "columns: [flag, 'Air K']"
    Path("lab/dataset/curious.yaml").write_text("\n".join(lines))
    yield
    sys.modules.pop("curious_data", None)
    locate.cache_clear()


@pytest.fixture
def typing(monkeypatch, capsys):
    """`typing("1", "2")` makes this a terminal at which those lines are typed."""

    def type_in(*lines):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
        monkeypatch.setattr(sys.stderr, "isatty", lambda: True)

    return type_in


def test_a_script_gets_every_question_of_a_sweep_at_once_and_nothing_runs(qexp, curious):
    shown = qexp("-m", *WORDS, "dataset.columns=[flag,code],[unreadable],[]", "seed=0,1", status=2).err
    assert [shown.count(f"Is '{name}' known") for name in ("flag", "code", "unreadable")] == [1, 1, 1]
    assert "dataset.keep=[serial,flag]" in shown
    assert not Path("mlflow.db").exists()


def test_a_sweeper_that_chooses_as_it_goes_asks_before_its_first_job(qexp, curious):
    words = "-m", *WORDS, "hydra/sweeper=basic", "hydra.sweeper.max_batch_size=1", "model.C=range(1,3)"
    assert "Is 'flag' known" in qexp(*words, "dataset.columns=[],[flag]", status=2).err
    assert not Path("mlflow.db").exists()


def test_python_raises_the_questions_even_in_a_terminal(curious, typing):
    typing("1", "1")
    with pytest.raises(OpenQuestions) as raised:
        package.run(*WORDS)
    assert len(raised.value.questions) == 2


def test_a_terminal_asks_and_the_run_stores_the_answers(qexp, curious, typing):
    typing("yes", "2", "2")
    assert """Going on with: 'dataset.keep=[serial,flag,'"'"'Air K""" in qexp(*WORDS).err
    (run,) = stored()
    assert json.loads(run.data.params["dataset.keep"]) == ["serial", "flag", "Air K"]
    assert Store().job(run).dataset["keep"] == ["serial", "flag", "Air K"]


@pytest.mark.parametrize("lines", [[], ["q"], ["1", "1", "1"]])
def test_no_answer_or_one_that_settles_nothing_leaves_the_question_open(typing, lines):
    def attempt(words):
        raise OpenQuestions([Question("Which?", (Answer("If so", ("dataset.keep=[a]",)),))])

    typing(*lines)
    with pytest.raises(OpenQuestions):
        answered(attempt, [])


def test_an_answer_replaces_a_single_value_and_widens_a_list():
    answer = Answer("If so", ("dataset.group=unit", "dataset.drop=[b]"))
    kept = keeping(Question("Which?", (answer,)), {"dataset": {"group": "line", "drop": "a, 1"}})
    assert shlex.split(" ".join(kept.answers[0].settings)) == [
        "dataset.group=unit",
        "dataset.drop=['a, 1',b]",
    ]
