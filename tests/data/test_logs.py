import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.logs import Log
from qexp.errors import UserError
from qexp.preprocessing.drift import wandering

rng = np.random.default_rng(0)
WIDE = pd.DataFrame({"time": pd.date_range("2024-10-27", periods=300, freq="min")})
WIDE = WIDE.assign(flow=rng.normal(size=300).round(3), heat=rng.normal(size=300).round(3))


@pytest.fixture
def read(tmp_path):
    def run(table, **options):
        table.to_csv(tmp_path / "log.csv", index=False)
        return Log(path=str(tmp_path / "log.csv"), **options).load()

    return run


def test_inputs_are_trailing_means_and_their_changes(read):
    data, means = read(WIDE, steps=2), WIDE["flow"].rolling(3).mean()
    np.testing.assert_allclose(data.X["flow"][2:], means[2:], atol=1e-12)
    np.testing.assert_allclose(data.X["flow (3 back)"][5:], means.shift(3)[5:], atol=1e-12)
    np.testing.assert_allclose(data.X["flow (change)"][32:], means.diff(30)[32:], atol=1e-12)
    assert data.reader.interval == 60


def test_every_form_of_one_log_gives_the_same_inputs(read, tmp_path):
    wanted = read(WIDE).X
    long = WIDE.melt("time", var_name="tag")
    for table in WIDE[::-1], WIDE.sample(frac=1, random_state=0), WIDE.drop(columns="time"), long:
        pd.testing.assert_frame_equal(read(table).X, wanted)
    (tmp_path / "days").mkdir()
    WIDE[:100].to_csv(tmp_path / "days" / "z.csv", index=False)
    WIDE[100:].iloc[:, ::-1].rename(columns=str.upper).to_csv(
        tmp_path / "days" / "a.csv", index=False, sep=";"
    )
    for path in "days", "days/*.csv":
        pd.testing.assert_frame_equal(Log(path=str(tmp_path / path)).load().X, wanted)


def test_a_gap_or_a_restart_ends_the_past_and_a_repeated_hour_does_not(read):
    def beginnings(shift):
        time = WIDE["time"] + pd.to_timedelta(np.where(np.arange(300) >= 180, shift, 0), "min")
        return np.flatnonzero(read(WIDE.assign(time=time)).ages == 0).tolist()

    assert beginnings(3) == beginnings(-60) == [0]
    assert beginnings(500) == beginnings(-170) == [0, 180]


def test_machines_in_one_file_or_in_files_of_one_period_each_keep_their_own_past(read, tmp_path):
    other, alone = WIDE.assign(flow=WIDE["flow"] + 100), read(WIDE).X
    mixed = pd.concat([WIDE.assign(machine="A"), other.assign(machine="B")]).sort_values(
        "time", kind="stable"
    )
    (tmp_path / "fleet").mkdir()
    WIDE.to_csv(tmp_path / "fleet" / "a.csv", index=False)
    other.to_csv(tmp_path / "fleet" / "b.csv", index=False)
    for data in read(mixed), Log(path=str(tmp_path / "fleet")).load():
        pd.testing.assert_frame_equal(data.X[:300], alone)
        np.testing.assert_allclose(data.X["flow"][300:], alone["flow"] + 100)


def test_labels_come_from_time_ranges_and_unlabelled_rows_still_serve_as_the_past(read, tmp_path):
    (tmp_path / "repairs.csv").write_text(
        "Start,End,cause\n2024-10-27 01:00,2024-10-27 01:09,leak\n2024-10-27 04:50,,wear\n"
    )
    data = read(WIDE, label_path=str(tmp_path / "repairs.csv"))
    assert np.flatnonzero(data.y).tolist() == [*range(60, 70), *range(290, 300)]
    partly = read(WIDE.assign(fault=pd.Series(data.y).mask(np.arange(300) == 99)), label="fault")
    pd.testing.assert_frame_equal(partly.X, data.X.drop(index=99).reset_index(drop=True))
    (tmp_path / "repairs.csv").write_text("Start,End\n2023-01-01,2023-01-02\n")
    with pytest.raises(UserError, match="lies in a range"):
        read(WIDE, label_path=str(tmp_path / "repairs.csv"))


def test_a_later_log_is_the_test(read, tmp_path):
    WIDE[200:].assign(fault=np.arange(100) >= 80).to_csv(tmp_path / "later.csv", index=False)
    data = read(WIDE[:200], label="fault", test_path=str(tmp_path / "later.csv"))
    assert data.test_rows.tolist() == list(range(200, 300))
    assert np.flatnonzero(data.y).tolist() == list(range(280, 300))


def test_a_trend_wanders_but_noise_a_cycle_and_a_flag_do_not():
    rows, noise = np.arange(3000), rng.normal(size=3000)
    assert wandering(noise + rows / 200) > 2
    assert wandering(noise) == wandering(noise + 9 * np.sin(rows / 25)) == wandering(1.0 * (rows > 1500)) == 0
