import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.logs import Log
from qexp.errors import UserError
from qexp.preprocessing.drift import wandering
from qexp.preprocessing.features import row_features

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
    inputs = row_features(data, "auto")
    np.testing.assert_allclose(inputs["flow"][2:], means[2:], atol=1e-12)
    np.testing.assert_allclose(inputs["flow (3 back)"][5:], means.shift(3)[5:], atol=1e-12)
    np.testing.assert_allclose(inputs["flow (change)"][32:], means.diff(30)[32:], atol=1e-12)
    assert data.log.interval == 60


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


def test_labels_come_from_time_ranges_and_unlabelled_rows_are_left_out(read, tmp_path):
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


def test_tags_that_are_polled_in_turn_make_one_row_for_each_round(read):
    long = WIDE.assign(amps=WIDE["flow"] * 2).melt("time", var_name="tag")
    wanted = read(long).X
    evenly = np.repeat([0, 20_000, 40_000], 300)
    for late in rng.integers(0, 900, len(long)), evenly:
        data = read(long.assign(time=long["time"] + pd.to_timedelta(late, "ms")))
        pd.testing.assert_frame_equal(data.X, wanted)
        assert data.log.interval == pytest.approx(60, abs=0.5)


def test_a_log_of_bursts_too_short_for_an_alarm_is_refused(read):
    bursts = WIDE.assign(time=WIDE["time"] + pd.to_timedelta(np.arange(300) // 4 * 5, "h"))
    with pytest.raises(UserError, match="too short for an alarm"):
        read(bursts)
    assert read(bursts, time="none").ages.tolist() == list(range(300))


def test_files_for_each_tag_or_day_and_overlapping_exports_are_one_log(read, tmp_path):
    wanted = read(WIDE).X
    days = pd.date_range("2024-03-11", periods=300, freq="15min").strftime("%m/%d/%Y %H:%M")
    layouts = {
        "tags": [part for _, part in WIDE.melt("time", var_name="tag").groupby("tag")],
        "exports": [WIDE[:200], WIDE[50:250], WIDE[60:100], WIDE[100:]],
        "days": [WIDE.assign(time=days)[start : start + 96] for start in range(0, 300, 96)],
    }
    for name, parts in layouts.items():
        (tmp_path / name).mkdir()
        for number, part in enumerate(parts):
            part.to_csv(tmp_path / name / f"{number}.csv", index=False)
        pd.testing.assert_frame_equal(Log(path=str(tmp_path / name)).load().X, wanted)


def test_the_column_that_parts_rows_of_one_time_names_the_machines(read):
    lines = [WIDE.assign(flow=WIDE["flow"] + 100 * number, line=f"L{number}") for number in range(3)]
    mixed = pd.concat(lines).sort_values("time", kind="stable")
    pd.testing.assert_frame_equal(read(mixed).X[:300], read(WIDE).X)
    (question,) = read(mixed.assign(line=mixed["line"].str[1:])).questions
    assert "dataset.group=line" in str(question)


@pytest.mark.parametrize(
    "ranges",
    [
        "start_date,start_time,end_date,end_time\n2024-03-01,23:50,2024-03-02,00:09",
        "Date,Start,End\n2024-03-01,23:50,00:09",
        "End time,Start time,Start date\n00:09,23:50,03/01/2024",
        "day,a,next day,b\n01.03.2024,23:50,02.03.2024,00:09",
        "Reported to,From,To\nAnn,03/01/2024 23:50,03/02/2024 00:09",
    ],
)
def test_ranges_may_part_dates_from_times_and_follow_the_order_of_day_and_month(read, tmp_path, ranges):
    (tmp_path / "repairs.csv").write_text(ranges)
    times = pd.date_range("2024-03-01 22:00", periods=300, freq="min").strftime("%m/%d/%Y %H:%M")
    data = read(WIDE.assign(time=times), label_path=str(tmp_path / "repairs.csv"))
    assert np.flatnonzero(data.y).tolist() == list(range(110, 130))
    assert data.ages.tolist() == list(range(300))


def test_a_test_log_may_have_ranges_of_its_own(read, tmp_path):
    WIDE[200:].to_csv(tmp_path / "later.csv", index=False)
    (tmp_path / "repairs.csv").write_text(f"start,end\n{WIDE['time'][280]},\n")
    paths = {"test_path": str(tmp_path / "later.csv"), "test_label_path": str(tmp_path / "repairs.csv")}
    assert np.flatnonzero(read(WIDE[:200], **paths).y).tolist() == list(range(280, 300))


def test_a_slower_log_is_unbroken_after_its_first_step(read):
    slow = WIDE.assign(time=pd.date_range("2024-11-01", periods=300, freq="15min"))
    assert np.flatnonzero(read(WIDE).reader.from_frame(slow).ages == 0).tolist() == [0, 1]


def test_spaces_in_the_dates_of_ranges_are_no_separators(read, tmp_path):
    (path := tmp_path / "repairs.csv").write_text("start,end\n27 Oct 2024 01:00,27 Oct 2024 01:09\n")
    assert np.flatnonzero(read(WIDE, label_path=str(path)).y).tolist() == list(range(60, 70))


def test_a_test_log_takes_a_label_for_each_row(read, tmp_path):
    later, y = WIDE.assign(time=WIDE["time"] + pd.Timedelta(days=1)), (np.arange(300) // 20 == 3) * 1
    pd.DataFrame({"y": np.roll(y, 99)}).to_csv(tmp_path / "first.csv", index=False)
    later[::-1].to_csv(tmp_path / "later.csv", index=False)
    paths = {"test_path": str(tmp_path / "later.csv"), "test_label_path": str(tmp_path / "y.csv")}
    for labels in pd.DataFrame({"y": y[::-1]}), later[["time"]].assign(y=y):
        labels.to_csv(tmp_path / "y.csv", index=False)
        data = read(WIDE, label="y", label_path=str(tmp_path / "first.csv"), **paths)
        assert data.y[data.test_rows].tolist() == y.tolist()
