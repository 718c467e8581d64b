import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qexp.data.builtin import catalogue
from qexp.data.builtin.catalogue import source
from qexp.data.builtin.cwru import CwruTable
from qexp.data.builtin.cwru_raw import CwruRaw
from qexp.data.builtin.kepler import Kepler, Kepler570
from qexp.data.builtin.spid import Spid
from qexp.data.simulated import Bearings, Transits
from qexp.errors import UserError
from qexp.preprocessing.features import row_features


def roc_auc(X, y):
    return cross_val_score(
        make_pipeline(StandardScaler(), LogisticRegression()), X, y, scoring="roc_auc"
    ).mean()


@pytest.mark.parametrize(
    ("name", "needs", "counts", "inputs"),
    [
        ("bearing_sim", None, [800, 200], 9),
        ("transits_sim", None, [270, 30], 400),
        ("cwru", "cwru", [230, 58], 9),
        ("cwru_severity", "cwru", [230, 58], 9),
        ("cwru_multiclass", "cwru", [230] * 10, 9),
        ("efdd", "efdd", [258, 50], 9),
        ("ifdd", "ifdd", [725, 89], 36),
        ("kepler_570", "kepler", [565, 5], 3197),
    ],
)
def test_sizes_and_reading_new_rows(name, needs, counts, inputs, real_data, tmp_path):
    if needs:
        real_data(needs)
    data = source(name).load()
    features = row_features(data, "auto")
    assert (np.bincount(data.y).tolist(), features.shape[1]) == (counts, inputs)
    new = features[:5].set_axis(data.plan.inputs, axis="columns")
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    (chunk,) = data.reader.stream(tmp_path / "new.csv")
    pd.testing.assert_frame_equal(row_features(chunk, "auto"), features[:5], atol=1e-12)


def test_simulated_bearings_are_seeded_and_not_trivial():
    data = Bearings().load()
    assert data.digest == source("bearing_sim").load().digest != Bearings(seed=1).load().digest
    assert 0.9 < roc_auc(data.X, data.y) < 0.97
    none = Bearings(severity=0).load()
    assert roc_auc(none.X, none.y) < 0.58


def test_simulated_defect_strikes_at_the_outer_race_frequency():
    x = Bearings(severity=20).vibration(np.ones(200, int), np.random.default_rng(0))
    power = x**2 - (x**2).mean(axis=1, keepdims=True)
    envelope = np.abs(np.fft.rfft(power, 12_000)).mean(axis=0)  # in steps of 1 Hz
    assert envelope[:1000].argmax() == pytest.approx(3.585 * 1763 / 60, abs=3)


def test_simulated_planets_dim_their_stars():
    data = Transits(rows=700, planet_share=0.3).load()
    np.testing.assert_allclose([data.signals.min(axis=2) + 2, data.signals.max(axis=2)], 1)
    skewness = row_features(data, "statistics")["skewness"]
    assert skewness[data.y == 1].mean() < -0.2 < skewness[data.y == 0].mean()


@pytest.mark.parametrize("options", [{"rows": 0}, {"rows": 10**9}, {"fault_share": 20}, {"seed": -1}])
def test_simulation_options_are_checked(options):
    with pytest.raises(UserError, match=f"dataset.{next(iter(options))}"):
        Bearings(**options)


def test_any_cwru_pair_is_thinned_in_time_order(real_data):
    table = pd.read_csv(real_data("cwru/feature_time_48k_2048_load_1.csv"))
    pair = CwruTable(negative="or_014_6_1", positive="Ball_021_1", thin=40)
    data = pair.load()
    rows = table.iloc[data.ids["row"] - 2]
    assert rows.index.is_monotonic_increasing and data.digest == pair.load().digest
    assert (
        rows["fault"].tolist()
        == [data.classes[y] for y in data.y]
        == ["Ball_021_1"] * 40 + ["OR_014_6_1"] * 230
    )
    np.testing.assert_allclose(data.X, rows.drop(columns="fault"))
    assert data.recording.tolist() == [0] * 40 + [1] * 230
    assert source("cwru_multiclass").load().classes[0] == "Normal_1"
    with pytest.raises(UserError, match="Did you mean 'Ball_021_1'"):
        CwruTable(positive="Ball_021").load()


def test_raw_recordings_reproduce_the_published_table(real_data):
    published = pd.read_csv(real_data("cwru/feature_time_12k_1024_load_1.csv"))
    kinds = {"IR_{}_1": (106, 170, 210), "Ball_{}_1": (119, 186, 223), "OR_{}_6_1": (131, 198, 235)}
    names = {
        n: k.format(size) for k in kinds for n, size in zip(kinds[k], ("007", "014", "021"), strict=True)
    }
    data = CwruRaw(faults=tuple(names)).load()
    features = row_features(data, "cwru_statistics")
    # The published table was made from samples rounded to five digits.
    limits = {"max": 1e-4, "min": 1e-4, "mean": 3e-6, "sd": 3e-6, "rms": 3e-6}
    limits |= {"skewness": 3e-4, "kurtosis": 2e-3, "crest": 4e-4}
    for number, name in names.items():
        ours, theirs = (
            features[data.ids["file"] == f"{number}.mat"][:115],
            published[published["fault"] == name],
        )
        for column, limit in limits.items():
            np.testing.assert_allclose(ours[column], theirs[column], atol=limit, rtol=0)
        np.testing.assert_allclose(ours["form"], theirs["form"], rtol=5e-3)


def test_raw_recordings(real_data):
    folder = real_data("cwru/raw")
    data = source("cwru_raw").load()
    assert (data.y == 0).sum() == 243_938 // 4 // 1024
    assert len(set(data.recording[data.y == 1])) == 12
    signals = np.concatenate([chunk.signals for chunk in data.reader.stream(folder / "118.mat")])
    np.testing.assert_array_equal(signals, data.signals[data.ids["file"] == "118.mat"])


def test_kepler_keeps_the_published_split(tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path))
    (tmp_path / "kepler").mkdir()
    flux = np.random.default_rng(0).normal(5, 30, (9, 12))
    table = pd.DataFrame(flux, columns=[f"FLUX.{i + 1}" for i in range(12)])
    table.insert(0, "LABEL", [2, 2, 1, 1, 1, 1, 2, 1, 1])
    table[6:].to_csv(tmp_path / "kepler/exoTest.csv", index=False)
    assert [catalogue.status(name).present for name in ("kepler", "kepler_570")] == [False, True]
    with pytest.raises(UserError, match=r"exoTrain\.csv is missing"):
        catalogue.fetch("kepler")
    table[:6].to_csv(tmp_path / "kepler/exoTrain.csv", index=False)
    data = Kepler().load()
    assert (data.test_rows.tolist(), data.y.tolist()) == ([6, 7, 8], (table["LABEL"] - 1).tolist())
    low = flux.min(axis=1, keepdims=True)
    np.testing.assert_allclose(data.signals[:, 0], 2 * (flux - low) / np.ptp(flux, axis=1)[:, None] - 1)
    (path := tmp_path / "kepler/exoTest.csv").write_bytes(path.read_bytes()[:-60])
    with pytest.raises(UserError, match="move it away"):
        Kepler570().load()


@pytest.mark.parametrize("folder", ["spid", "spid/Faulty_solar_panel"])
def test_spid_in_either_layout(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path))
    monkeypatch.setattr("qexp.data.embeddings._embed", lambda content, path: bytes(4 * 2048))
    monkeypatch.setenv("QEXP_CACHE", str(tmp_path / "cache"))
    for name in "Clean/1", "Dusty/1", "Physical-Damage/1", "Physical-Damage/2":
        (path := tmp_path / folder / f"{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(name)
    assert source("spid").load().y.tolist() == [0, 1, 1]
    assert Spid(thin=1).load().y.tolist() == [0, 1, 2]
    assert catalogue.status("spid")[2:] == (True, tmp_path / "spid")


def test_catalogue_lists_every_named_set(tmp_path, monkeypatch):
    monkeypatch.setenv("QEXP_DATA", str(tmp_path))
    statuses = {name: catalogue.status(name) for name in catalogue.names()}
    assert {"cwru", "kepler", "bearing_sim"} <= set(statuses) and not {"table", "images"} & set(statuses)
    assert statuses["bearing_sim"].present and statuses["bearing_sim"].where is None
    assert statuses["cwru"][1:] == (
        "CWRU bearings, nine statistics: healthy against a 0.007 in ball defect.",
        False,
        tmp_path / "cwru",
    )
    assert all(status.description.endswith(".") for status in statuses.values())
    with pytest.raises(UserError, match="Did you mean 'cwru'"):
        catalogue.fetch("crwu")
