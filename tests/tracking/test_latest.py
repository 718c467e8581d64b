import pytest

from qexp.errors import UserError
from qexp.tracking.latest import begin_command, record_jobs
from tests.tracking.harness import post, stored


@pytest.fixture
def command(store, outbox):
    """Acts as a command does. Each job is its parameters, and the ids of their runs are returned."""

    def run(*jobs, experiment="qexp"):
        keys = ["-".join(job.values()) for job in jobs]
        begin_command()
        record_jobs((experiment, key) for key in keys)
        results = [
            post(outbox, key, experiment=experiment, **job) for key, job in zip(keys, jobs, strict=True)
        ]
        return [store.deliver(result) for result in results]

    return run


def assert_in_doubt(store, reason, choices):
    with pytest.raises(UserError, match=reason) as raised:
        store.find("latest")
    assert {line.split()[0] for line in str(raised.value).splitlines()[1:]} == {each[:8] for each in choices}


def test_a_resumed_sweep_becomes_the_latest_again(store, command):
    pumps = [{"dataset": "pumps", "seed": seed} for seed in "01"]
    first = command(*pumps, experiment="pumps")
    command({"dataset": "fans"}, experiment="fans")
    assert store.experiment(None).name == "fans"
    assert command(*pumps, experiment="pumps") == first
    assert store.find("latest").info.run_id == first[1]
    assert store.experiment(None).name == "pumps"


def test_records_say_which_jobs_the_last_command_had(store, command):
    (first,) = command({"model.code": "a"})
    command({"model.code": "b"})
    command({"model.code": "a"})
    assert [record.run_id for record in store.records(store.experiment(None)) if record.current] == [first]


def test_different_jobs_are_listed(store, command):
    command({"model": "earlier"})
    assert_in_doubt(store, "different jobs", command({"model": "qnn"}, {"model": "svm"}))


def test_a_command_that_failed_or_was_killed_stands_for_no_earlier_run(store, command):
    fans = command({"dataset": "fans"})
    begin_command()
    assert_in_doubt(store, "no finished run", fans)
    record_jobs([("qexp", "killed")])
    assert_in_doubt(store, "no finished run", fans)
    command({"dataset": "pumps", "error": "no label"})
    assert_in_doubt(store, "no finished run", fans)
    _, finished = command({"dataset": "pumps", "error": "no label"}, {"dataset": "belts"})
    assert_in_doubt(store, "did not finish", [finished])


def test_a_control_is_the_latest_only_where_that_is_asked_for(store, command):
    real, untrained = command({"control": "none"}, {"control": "untrained"})
    assert store.find("latest").info.run_id == real
    command({"control": "untrained"})
    assert_in_doubt(store, "only a control", [real, untrained])
    assert store.find("latest", controls=True).info.run_id == untrained


def test_runs_from_another_directory_count_only_until_a_command_is_given_here(store, outbox, command):
    theirs = store.deliver(post(outbox, "theirs"))
    assert store.find("latest").info.run_id == theirs
    store.deliver(post(outbox, "broken", error="no"))
    assert_in_doubt(store, "no finished run", [theirs])
    (ours,) = command({"dataset": "pumps"})
    store.deliver(post(outbox, "newer"))
    assert store.find("latest").info.run_id == ours


@pytest.mark.slow
def test_the_commands_keep_latest_up_to_date(qexp):
    small = "model=logistic", "dataset.rows=100", "protocol.folds=2"
    qexp("-m", *small, "experiment=pumps")
    qexp("-m", *small, "experiment=fans")
    qexp("-m", *small, "experiment=pumps")
    (pumps,) = stored("pumps")
    assert pumps.info.run_id[:8] in qexp("export", "latest", "--out", "pumps").err
    qexp("dataset=table", "dataset.path=lost.csv", status=2)
    assert "in doubt" in qexp("export", "latest", "--out", "other", status=2).err
