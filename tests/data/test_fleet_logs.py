"""Logs of several machines: whose past a row is, which rows a range marks, and what is refused."""

import numpy as np
import pandas as pd
import pytest

from qexp.data.sources.logs import Log
from qexp.errors import UserError

RNG = np.random.default_rng(0)
CYCLES = np.concatenate([np.arange(1, life + 1) for life in (40, 55, 47, 60, 52, 44)])
ENGINES = pd.DataFrame(
    {"unit": np.cumsum(CYCLES == 1), "cycle": CYCLES, "heat": RNG.normal(size=len(CYCLES))}
)
FLEET = pd.DataFrame(
    {
        "time": pd.date_range("2024-02-01", periods=100, freq="min").repeat(3),
        "machine": ["P0", "P1", "P2"] * 100,
        "heat": RNG.normal(size=300),
    }
)


@pytest.fixture
def read(tmp_path):
    def read(table, *, ranges=None, test=None, names=True, **options):
        table.to_csv(tmp_path / "log.csv", index=False, header=names)
        if ranges is not None:
            (tmp_path / "ranges.csv").write_text(ranges)
            options["label_path"] = str(tmp_path / "ranges.csv")
        if test is not None:
            test.to_csv(tmp_path / "test.csv", index=False)
            options["test_path"] = str(tmp_path / "test.csv")
        return Log(path=str(tmp_path / "log.csv"), **options).load()

    return read


def test_a_count_of_each_machines_rows_is_its_clock(read):
    data = read(ENGINES)
    assert list(data.X) == ["heat"] and data.time.tolist() == CYCLES.tolist()
    assert data.ages.tolist() == (CYCLES - 1).tolist() and len(np.unique(data.keys["unit"])) == 6


def test_machines_that_are_kept_as_an_input_still_have_their_own_pasts(read):
    data = read(ENGINES, keep="unit")
    assert list(data.X) == ["unit", "heat"] and not data.keys and data.ages.tolist() == (CYCLES - 1).tolist()


def test_without_names_a_counter_that_restarts_is_a_question(read):
    (question,) = read(ENGINES, names=False).questions
    assert question.answers[0].settings == ("dataset.group=0", "dataset.time=1")
    data = read(ENGINES, names=False, group="0", time="1")
    assert list(data.X) == ["2"] and data.ages.tolist() == (CYCLES - 1).tolist() and not data.questions
    assert not read(ENGINES, names=False, group="none").questions


@pytest.mark.parametrize("names", ["{}", "E{}"])
def test_a_clock_of_any_step_that_restarts_with_another_column_is_one_question(read, names):
    log = pd.DataFrame(
        {"silnik": ENGINES["unit"].map(names.format), "godz": 2.5 * CYCLES, "x": ENGINES["heat"]}
    )
    (question,) = read(log).questions
    assert question.answers[0].settings == ("dataset.group=silnik", "dataset.time=godz")


def test_the_machines_of_a_test_file_are_known_by_name(read):
    data = read(ENGINES[ENGINES["unit"] <= 3], test=ENGINES[ENGINES["unit"] > 3], group="unit")
    assert data.keys["unit"].tolist() == data.machines.tolist() == (ENGINES["unit"] - 1).tolist()


def test_a_range_counts_in_its_own_machines_cycles(read):
    data = read(ENGINES, ranges="unit,start,end\n1,31,40\n4,51,60\n")
    assert np.flatnonzero(data.y).tolist() == [*range(30, 40), *range(192, 202)]


def test_a_range_that_names_no_machine_holds_for_all(read):
    ranges = "start,end,cause\n2024-02-01 00:10,2024-02-01 00:19,leak\n"
    assert read(FLEET, ranges=ranges, label="cause").y.sum() == 30


@pytest.mark.parametrize(
    ("table", "ranges", "message"),
    [
        (
            FLEET,
            "Anlage,start,end\nPumpe 2,2024-02-01 00:10,2024-02-01 00:19\n",
            "would mark every machine.*'Anlage'",
        ),
        (ENGINES[:40], "unit,start,end\n1,31,40\n2,11,20\n", "names several machines"),
        (ENGINES, "unit,start,end\n1,31,40\n9,31,40\n", "row 3, column 'unit': '9' is no machine"),
        (ENGINES.drop(columns="cycle"), "unit,start,end\n2,31,40\n", "has no clock"),
        (
            FLEET.assign(time=FLEET["time"].dt.strftime("%Y-%m-%dT%H:%M:%S+01:00")),
            "start,end\n2024-02-01 00:10,2024-02-01 00:19\n",
            "has a time zone, but .* has none",
        ),
    ],
)
def test_ranges_that_could_mark_the_wrong_rows_are_refused(read, table, ranges, message):
    with pytest.raises(UserError, match=message):
        read(table, ranges=ranges)


def test_new_rows_never_mix_the_pasts_of_machines(read):
    fleet, alone = read(FLEET).reader, read(FLEET[::3].drop(columns="machine")).reader
    for order in FLEET, FLEET.sort_values("machine", kind="stable"):
        with pytest.raises(UserError, match=r"lacks the column 'machine'.*called 'asset' here"):
            fleet.from_frame(order.rename(columns={"machine": "asset"}))
    with pytest.raises(UserError, match="'machine' seems to name several machines"):
        alone.from_frame(FLEET)
    assert fleet.from_frame(FLEET[::3].drop(columns="machine")).ages.tolist() == list(range(100))


def test_machines_that_are_polled_in_turn_have_their_own_pasts_under_any_name(read):
    polled = FLEET.assign(time=FLEET["time"] + pd.to_timedelta([0, 7, 15] * 100, "s"))
    polled = polled.assign(Anlage=["Nord", "Süd", "West"] * 100).drop(columns="machine")
    for log in polled, polled.drop(columns="time"):
        assert read(log).ages.tolist() == list(range(100)) * 3
    assert "Anlage" in read(polled.assign(Anlage=RNG.permutation(polled["Anlage"]))).X
    with pytest.raises(UserError, match="'Anlage' seems to name several machines"):
        read(polled[::3].drop(columns="Anlage")).reader.from_frame(polled)


def test_files_of_one_period_are_machines_that_ranges_may_name(tmp_path):
    (tmp_path / "logs").mkdir()
    for name, rows in FLEET.groupby("machine"):
        rows.drop(columns="machine").to_csv(tmp_path / "logs" / f"{name}.csv", index=False)
    (tmp_path / "r.csv").write_text("file,start,end\nP1.csv,2024-02-01 00:10,2024-02-01 00:19\n")
    data = Log(path=str(tmp_path / "logs"), label_path=str(tmp_path / "r.csv")).load()
    assert np.flatnonzero(data.y).tolist() == list(range(110, 120)) and not data.keys
    assert len(Log(path=str(tmp_path / "logs"), group="file").load().keys) == 1


def test_refused_rows_leave_the_memory_as_it_was(read):
    reader = read(FLEET).reader
    reading = reader.reading()
    reading.rows(reader.frame_cells(FLEET[:30]))
    with pytest.raises(UserError):
        reading.rows(reader.frame_cells(FLEET[30:60].assign(heat="hot")))
    assert reading.rows(reader.frame_cells(FLEET[30:33])).ages.tolist() == [10, 10, 10]


@pytest.mark.parametrize("log", [FLEET, FLEET[::3].drop(columns="machine")], ids=["fleet", "one machine"])
def test_a_later_export_pasted_above_an_earlier_one_is_put_in_order(read, tmp_path, log):
    whole, half = read(log), len(log) // 2
    data = read(pd.concat([log[half - 6 :], log[: half + 6]]))
    pd.testing.assert_frame_equal(data.X, whole.X)
    assert data.ages.tolist() == whole.ages.tolist() and any(
        "copies of earlier ones: 12" in n for n in data.notes
    )
    (scored,) = whole.reader.stream(tmp_path / "log.csv")
    assert len(scored) == len(log) and scored.ages.max() == 99


@pytest.mark.parametrize(("days", "wanders"), [(2, False), (40, False), (5000, True)])
def test_dates_in_no_order_do_not_sort_a_log(read, days, wanders):
    heat, made = RNG.normal(size=200), RNG.choice(pd.date_range("2001-01-01", periods=days), 200)
    log = pd.DataFrame({"heat": heat.cumsum() if wanders else heat, "made": made})
    data = read(log)
    assert data.X["heat"].tolist() == log["heat"].tolist() and data.time is None


def test_a_shuffled_fleet_is_sorted(read):
    data = read(FLEET.sample(frac=1, random_state=0))
    assert data.X["heat"].tolist()[:100] == FLEET["heat"].tolist()[::3]


def test_exports_with_rows_in_common_are_on_one_clock_even_without_dates(read):
    log = pd.DataFrame({"time": 0.5 * np.arange(300), "heat": RNG.normal(size=300)})
    assert read(pd.concat([log[180:], log[:200]])).X["heat"].tolist() == log["heat"].tolist()


@pytest.mark.parametrize("form", ["%Y %m %d %H %M", "%Y%m%d%H%M", "%d de %m de %Y %H:%M"])
def test_ranges_are_read_in_the_logs_date_format(read, form):
    stamps = pd.date_range("2024-02-01", periods=300, freq="10min").strftime(form)
    log = pd.DataFrame({"fecha": stamps, "heat": RNG.normal(size=300)})
    data = read(log, ranges=f"desde,hasta\n{stamps[10]},{stamps[29]}\n", date_format=form)
    assert np.flatnonzero(data.y).tolist() == list(range(10, 30))


def test_a_log_says_how_to_read_the_times_that_it_left_out(read):
    stamps = pd.date_range("2024-02-01", periods=50, freq="h").strftime("%Hh%M %d/%m/%Y")
    notes = read(pd.DataFrame({"fecha": stamps, "heat": RNG.normal(size=50)})).notes
    assert any("fecha" in note and "dataset.date_format" in note for note in notes)


def test_an_input_cannot_be_the_label(read):
    plan = read(FLEET.assign(ATT_FLAG=0)).plan
    with pytest.raises(UserError, match=r"one of the detector's inputs.*dataset.drop=\[att_flag\]"):
        plan.refuse_as_label("att_flag")
