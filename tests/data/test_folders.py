import numpy as np
import pandas as pd
import pytest

from qexp.data.finding import find_files
from qexp.errors import UserError
from qexp.questions import OpenQuestions
from tests.data.recording_files import by_hand, key, load, noise, streamed, write

MACHINES, STATES = ("id_00", "id_02", "id_04"), ("normal", "abnormal")


def folder(root, names):
    for seed, name in enumerate(names):
        write(root / f"{name}.npy", noise(50, seed=seed))
    return root


def answered(path, words, **options):
    """The options that the first answer with these words gives to the question about a folder."""
    with pytest.raises(OpenQuestions) as stop:
        load(path, **options)
    answer = next(answer for answer in stop.value.questions[0].answers if words in answer.when)
    return dict(word.removeprefix("dataset.").split("=") for word in answer.settings)


def by_file(data):
    return dict(zip(data.ids["file"], (data.classes[y] for y in data.y), strict=True))


@pytest.mark.parametrize(
    "layout",
    [
        "{state}/{machine}/{n}",
        "{machine}/{state}/{n}",
        "fan/{machine}/day{n}/{state}/a",
        "{machine}/{state}_{n}",
        "train/{state}_{machine}_000{n}",
        "{state}/{machine}_{n}",
        "section_{number}_source_test_{state}_000{n}_car_A1",
    ],
)
def test_classes_and_machines_are_found_wherever_they_are_written(tmp_path, layout):
    truth = {
        layout.format(state=state, machine=machine, number=machine[3:], n=n): (state, machine)
        for machine in MACHINES
        for state in STATES
        for n in range(2)
    }
    in_names = "{state}" in layout.rpartition("/")[2]
    folder(tmp_path, truth)
    options = answered(tmp_path, "normal") if in_names else {}
    data = load(tmp_path, **options)
    states, machines = zip(*(truth[name.removesuffix(".npy")] for name in data.ids["file"]), strict=True)
    assert (data.classes, tuple(data.classes[y] for y in data.y)) == (STATES, states)
    assert len(set(key(data))) == len(set(zip(key(data), machines, strict=True))) == 3
    assert load(tmp_path, group="none", **options).keys == {}
    assert load(tmp_path, unlabelled=True).y is None


@pytest.mark.parametrize(
    ("names", "options", "classes"),
    [
        (["a_1", "a_2_fault", "b_1"], {"label_from": "name"}, ["normal", "fault", "normal"]),
        (
            ["fault_1", "fault_free_1", "no_fault_2"],
            {"label_from": "name"},
            ["fault", "fault free", "no fault"],
        ),
        (["inner_1", "inner_2", "normal_1"], {"label_from": "name"}, ["inner", "inner", "normal"]),
        (["rig_1", "rig_crack_1", "rig_2"], {"positive": "crack"}, ["other", "crack", "other"]),
        (
            ["York/ball/a", "York/inner/a", "Hull/ball/a", "Hull/inner/a"],
            {"label_from": 2},
            ["ball", "inner"] * 2,
        ),
        (
            ["York/normal_1", "York/leak_1", "Hull/normal_1"],
            {"negative": "normal"},
            ["normal", "leak", "normal"],
        ),
        (["m1/normal/a", "m1/worn/a", "m2/normal/a", "m2/worn/a"], {}, ["normal", "worn"] * 2),
        (["dull/dull_1", "dull/dull_2", "sharp/sharp_1"], {}, ["dull", "dull", "sharp"]),
        (["dull_1", "sharp_1"], {"label_from": "name"}, ["dull", "sharp"]),
        (["K001_1", "KA01_1", "KA01_2"], {"negative": "K001", "positive": "KA01"}, ["K001", "KA01", "KA01"]),
        (["east/dull/a", "east/sharp/a", "west/sharp/a"], {"positive": "dull"}, ["dull", "sharp", "sharp"]),
        (["east/dull/a", "west/sharp/a"], {"label_from": -1}, ["dull", "sharp"]),
    ],
)
def test_other_ways_to_write_a_class(tmp_path, names, options, classes):
    found = by_file(load(folder(tmp_path, names), group="none", **options))
    assert [found[f"{name}.npy"] for name in names] == classes


@pytest.mark.parametrize(
    "names",
    [
        ["high_speed_1", "normal_speed_1"],
        ["baseline", "monday", "tuesday"],
        ["IR007_0", "IR007_1", "OR007_0", "B007_0"],
        ["gesund1", "gesund2", "kaputt1"],
        ["正常_1", "正常_2", "故障_1"],
        ["healthybearing0", "faultybearing0"],
        ["York/dull/a", "York/sharp/a", "Hull/dull/a", "Hull/sharp/a"],
        ["inner/normal_load", "outer/normal_load", "outer/high_load"],
    ],
)
def test_names_that_fall_in_groups_get_a_question(tmp_path, names):
    assert answered(folder(tmp_path, names), "healthy") and load(tmp_path, unlabelled=True).y is None


@pytest.mark.parametrize(
    "form", ["{state}30hz{load}", "rig_{state}_{load}", "{load}-{state}", "{load}/{state}/a"]
)
def test_the_answer_gives_each_file_its_class(tmp_path, form):
    states = {form.format(state=state, load=n): state for state in "hb" for n in (0, 10, 90)}
    data = load(tmp_path, **answered(folder(tmp_path, states), "If h is normal"))
    assert data.classes == ("h", "b")
    assert by_file(data) == {f"{name}.npy": state for name, state in states.items()}


@pytest.mark.parametrize(
    "names",
    [
        ["run1", "run2", "Run 3"],
        ["2024-01-30T10", "2024-01-31T10", "2024-02-01T10", "2024-02-02T10"],
        ["train_1", "train_2", "test_1"],
    ],
)
def test_numbered_or_dated_names_are_healthy_files(tmp_path, names):
    assert load(folder(tmp_path, names)).y is None


def test_a_folder_streams_in_the_order_of_its_numbers(tmp_path):
    data = load(folder(tmp_path, [f"acc_{number}" for number in range(12)]))
    assert streamed(data, tmp_path)[1]["file"].tolist() == [f"acc_{number}.npy" for number in range(12)]


def test_machines_in_names_are_found_in_any_language(tmp_path):
    machines = {f"{state}/bomba{n}_{take}": n for state in STATES for n in range(3) for take in range(2)}
    data = load(folder(tmp_path, machines))
    assert key(data).tolist() == [machines[name.removesuffix(".npy")] for name in data.ids["file"]]
    assert load(folder(tmp_path / "takes", [f"{s}/toma{n}" for s in STATES for n in range(6)])).keys == {}


@pytest.mark.parametrize("values", [list("abcd"), [1.5, 7.5, 2.5, 9.5]])
def test_a_column_whose_values_each_have_one_class_gets_a_question(tmp_path, values):
    path = write(
        tmp_path / "a.csv", noise(800), puesto=np.repeat(values * 2, 100), y=np.repeat([0, 1] * 4, 100)
    )
    data = load(path, label="y", **answered(path, "machines", label="y"))
    assert len(set(data.keys["puesto"])) == 4
    assert load(path, label="y", drop="puesto").keys == {}


def test_a_class_from_one_machine_cannot_be_split_by_machine(tmp_path):
    with pytest.raises(UserError, match=r"(?s)only one of pump3, pump1, pump2.*group=none.*group=folder"):
        load(folder(tmp_path, ["good/pump1/a", "good/pump2/a", "bad/pump3/a"]))
    assert load(tmp_path, group="none").keys == {}


def test_test_path_gives_the_test_rows_even_inside_the_path(tmp_path):
    folder(tmp_path, ["train/normal_1", "train/normal_2", "test/normal_1", "test/anomaly_1"])
    for path in tmp_path, tmp_path / "train":
        data = load(path, test_path=str(tmp_path / "test"), label_from="name")
        assert (data.y.tolist(), data.test_rows.tolist()) == ([0, 0, 1, 0], [2, 3])


def test_patterns(tmp_path):
    folder(tmp_path / "rig [2]", ["a/acc_10", "a/acc_2", "a/temp_1", "b/deep/acc_1", "a/.acc_3"])
    expected = {"*/acc_*": ["a/acc_2", "a/acc_10"], "**/acc_1.*": ["b/deep/acc_1"], "[b]": ["b/deep/acc_1"]}
    for pattern, names in expected.items():
        assert [file.name for file in find_files(tmp_path / "rig [2]" / pattern)] == [
            f"{n}.npy" for n in names
        ]
    with pytest.raises(UserError, match="No file matches"):
        find_files(tmp_path / "*.wav")


@pytest.mark.parametrize("options", [{}, {"channels": ("4", "5")}, {"channels": "4"}])
def test_a_file_of_another_kind_is_named_and_a_clock_in_four_columns_is_no_channel(tmp_path, options):
    micros = 59_997_000 + 39 * np.arange(200)
    clock = np.column_stack(
        [np.full(200, 7), 15 + micros // 60_000_000, micros // 10**6 % 60, micros % 10**6]
    )
    for number in range(3):
        np.savetxt(tmp_path / f"acc_{number}.csv", np.column_stack([clock, noise(200)]), delimiter=",")
    np.savetxt(tmp_path / "a_temp.csv", np.column_stack([clock, 50 + noise(200, 1)]), delimiter=",")
    data = load(tmp_path, **options)
    assert data.channels == ("4", "5")[: len(data.channels)]
    expected = by_hand(np.tile(noise(200), (3, 1)), 50, 50)[:, : len(data.channels)]
    np.testing.assert_array_equal(data.signals, expected)
    np.testing.assert_array_equal(streamed(data, tmp_path)[0], expected)
    assert "a_temp.csv" in data.notes[0] and "a_temp.csv" in list(data.reader.stream(tmp_path))[-1].notes[0]
    with pytest.raises(UserError, match=r"not alike: .* pattern"):
        load(tmp_path / "a*[0p].csv", **options)
    for trained in data, load(tmp_path / "acc_*", **options):
        with pytest.raises(UserError, match="a_temp"):
            streamed(trained, tmp_path / "a_temp.csv")


@pytest.mark.parametrize("interleaved", [False, True])
def test_a_column_of_machines_is_found(tmp_path, interleaved):
    samples = noise(400, 1)
    unit = np.arange(400) // 100
    table = pd.DataFrame({"unit": unit + 1, "x": samples[:, 0], "state": np.where(unit < 2, "ok", "fault")})
    order = np.argsort(np.arange(400) % 100, kind="stable") if interleaved else np.arange(400)
    table.iloc[order].to_csv(path := tmp_path / "a.csv", index=False)
    data = load(path, label="state")
    assert (data.channels, key(data).tolist()) == (("x",), [0, 0, 1, 1, 2, 2, 3, 3])
    np.testing.assert_array_equal(data.signals, by_hand(samples, 50, 50))
    np.testing.assert_array_equal(streamed(data, path)[0], data.signals)


@pytest.mark.slow
def test_labels_that_only_follow_the_machines_are_not_detected(tmp_path, summary_of):
    """Each pump has its own loudness, and faulty pumps alternate with healthy ones along it."""
    for pump in range(12):
        for take in range(3):
            samples = noise(1500, 1, seed=3 * pump + take) * 1.3**pump
            write(tmp_path / ("good", "bad")[pump % 2] / f"pump{pump}" / f"{take}.npy", samples)
    summary = summary_of(
        "dataset=recordings", f"dataset.path={tmp_path}", "dataset.window=300", "model=random_forest"
    )
    assert summary.model.metrics["roc_auc"].low < 0.5
