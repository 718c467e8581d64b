import numpy as np
import pytest

from qexp.data.roles.labels import encode_labels
from qexp.errors import UserError
from qexp.questions import OpenQuestions


def test_spellings_of_one_label():
    labels = encode_labels(["1", "1.0", " YES", "True", "1,0", "0", "no", "FALSE ", "0.0", "-0"])
    assert labels.y.tolist() == [1] * 5 + [0] * 5 and len(labels.classes) == 2
    assert encode_labels([1.0, 0.0, 0.0], positive="yes").y.tolist() == [1, 0, 0]
    assert encode_labels(["OK", "ok ", "Leak", "leak.", "Leak"], positive="LEAK").classes == ("OK", "Leak")


@pytest.mark.parametrize(
    ("normal", "fault"),
    [("0", "1"), ("no", "yes"), ("OK", "NOK"), ("Normal", "bearing"), ("running", "Failed"), ("None", "leak"),
     ("No Failure", "Failure"), ("ok", "not ok"), ("normal", "abnormal"), ("N", "Y"), ("Pass", "Fail")],
)  # fmt: skip
def test_the_evident_fault_even_when_it_is_commoner(normal, fault):
    labels = encode_labels([fault] * 5 + [normal] * 2)
    assert labels.classes == (normal, fault) and f"'{fault}' is taken as the fault" in labels.notes[0]


@pytest.mark.parametrize(("common", "rare"), [("1", "2"), ("-1", "1"), ("1", "-1"), ("b", "a")])
def test_otherwise_the_rarer_is_the_fault(common, rare):
    labels = encode_labels([common] * 5 + [rare] * 2)
    assert labels.classes == (common, rare) and "rarer" in labels.notes[0]


@pytest.mark.parametrize(
    ("column", "normal", "fault"),
    [("state", "fault-free", "worn"), ("state", "Defect free", "defect"), ("state", "faultless", "faulty"),
     ("result", "P", "F"), ("state", "H", "F"), ("state", "N", "F"), ("is_ok", "Y", "N"), ("is_ok", "T", "F"),
     ("failed", "F", "T"), ("no_fault", "yes", "no"), ("state", "error-free", "stuck")],
)  # fmt: skip
def test_words_for_healthy(column, normal, fault):
    assert encode_labels([normal] * 88 + [fault] * 12, name=column).classes == (normal, fault)


@pytest.mark.parametrize(
    ("common", "rare"),
    [("1", ["0"]), ("Y", ["N"]), ("fail-safe", ["stuck"]), ("running", ["none", "leak"]), ("clear", ["N"])],
)
def test_a_word_never_makes_the_large_majority_the_fault(common, rare):
    raw = [common] * 88 + rare * 6
    with pytest.raises(
        OpenQuestions, match=f"If '{common}' is normal: +dataset.(negative|normal)=.?{common}"
    ):
        encode_labels(raw, name="state")
    assert encode_labels(raw, positive=common).y.sum() == 88


def test_many_classes_put_normal_first():
    assert encode_labels(["ball"] * 3 + ["Normal_1", "inner"]).classes == ("Normal_1", "ball", "inner")
    assert encode_labels([10, 2, 3, 3]).classes == ("3", "2", "10")


def test_choosing_classes():
    raw = ["a", "b", "c", "d", None, "a", "N/A"]
    assert encode_labels(raw, negative="a").y.tolist() == [0, 1, 1, 1, 0]
    assert encode_labels(raw, positive=("b", "C")).y.tolist() == [0, 1, 1, 0, 0]
    both = encode_labels(raw, positive="c", negative=("a", "d"))
    assert (both.y.tolist(), both.kept.tolist(), both.classes) == ([0, 1, 0, 0], [0, 2, 3, 5], ("a + d", "c"))
    assert both.notes == (
        "Rows left out for having no label: 2.",
        "Rows left out for being in other classes (b): 1.",
    )


def test_a_dash_among_numbered_classes_is_no_label():
    assert encode_labels(["0", "1", "-", "0"]).kept.tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    ("raw", "chosen", "message"),
    [
        (np.linspace(0, 1, 30), {}, "looks continuous"),
        (np.arange(500), {}, "looks continuous"),
        (["ok", "leak"], {"positive": "leek"}, "Did you mean 'leak'"),
        (["ok", "leak"], {"positive": "ok", "negative": "OK"}, "in both"),
        (["ok", "leak"], {"positive": ("ok", "leak")}, "on one side"),
        (["ok", "OK"], {}, "only one class"),
        ([None, None], {}, "is empty"),
        (["0", "1", "0", "l", "1"], {"positive": "1"}, "Row 4, 'label': 'l' is unlike"),
    ],
)
def test_refusals(raw, chosen, message):
    with pytest.raises(UserError, match=message):
        encode_labels(raw, **chosen)


@pytest.mark.parametrize("words", [(1, 0), ("yes", "no")])
def test_in_a_column_named_healthy_yes_is_normal(words):
    assert encode_labels([words[0]] * 8 + [words[1]] * 2, name="Healthy").y.tolist() == [0] * 8 + [1] * 2


def test_in_a_log_of_faults_the_empty_cells_are_normal():
    labels = encode_labels([None, "Leak", None, None], positive="leak")
    assert (labels.y.tolist(), labels.classes) == ([0, 1, 0, 0], ("(empty)", "Leak"))


@pytest.mark.parametrize(
    ("column", "raw", "clear"),
    [
        ("grid", ["unstable"] * 65 + ["stable"] * 35, False),
        ("Potability", [0] * 61 + [1] * 39, False),
        ("kind", [1, 2, 3] * 20, False),
        ("y", [0] * 90 + [1] * 10, True),
        ("fault", [0] * 61 + [1] * 39, True),
        ("state", ["ok"] * 40 + ["leak"] * 60, True),
    ],
)
def test_an_unclear_normal_class_is_a_question_for_an_anomaly_model(column, raw, clear):
    assert (encode_labels(raw, name=column).doubt is None) == clear
    assert encode_labels(raw, name=column, negative=str(raw[0])).doubt is None


def test_a_tie_among_many_named_classes_is_a_question():
    raw = ["Rauch", "Luft", "Duft", "Gemisch"] * 5
    with pytest.raises(OpenQuestions, match=r"dataset\.normal=Luft"):
        encode_labels(raw)
    assert encode_labels(raw, normal="luft").classes == ("Luft", "Duft", "Gemisch", "Rauch")
