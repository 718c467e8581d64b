import json

from qexp.tracking.pages import VIEW
from tests.tracking.harness import post


def first_columns(store):
    view = json.loads(store.experiment("qexp").tags[VIEW])
    return [
        name.partition(".")[2].strip("`") for name in view["columnOrder"] if name in view["selectedColumns"]
    ][:3]


def test_a_sweeps_axes_come_first_and_then_the_score(store):
    store.plan("qexp", [{"dataset": ["cwru"], "model.timesteps": ["1", "2"], "model.layers": ["1", "2"]}])
    assert first_columns(store) == ["model.timesteps", "model.layers", "test_f1"]


def test_single_runs_are_told_apart_by_the_fewest_settings(store, outbox):
    jobs = [{"model": "qnn", "model.layers": layers} for layers in "12"] + [{"model": "svm", "model.C": "1"}]
    for number, job in enumerate(jobs):
        store.deliver(post(outbox, str(number), seed="0", **job))
    assert store.arrange_view(store.experiment("qexp"))
    assert first_columns(store) == ["model", "model.layers", "test_f1"]


def test_an_experiment_without_our_runs_gets_no_view(store):
    store.client.create_run(store.client.create_experiment("theirs"))
    assert not store.arrange_view(store.experiment("theirs"))
    assert not store.experiment("theirs").tags
