import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.signal import hilbert
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qexp.data.dataset import Dataset
from qexp.data.sources.recordings import Recordings
from qexp.detector.files import load_detector, to_files
from qexp.errors import UserError
from qexp.preprocessing.features import resolve, row_features
from qexp.preprocessing.spectra import Bands, Envelope

RATE = 8000
TIME = np.arange(2000) / RATE


def signals(*rows, rate=RATE):
    X = pd.DataFrame(index=range(len(rows)))
    return Dataset(X=X, signals=np.array(rows)[:, None], channels=("x",), rate=rate)


def tone(frequency):
    return np.sin(2 * np.pi * frequency * TIME)


def test_each_band_holds_the_power_of_its_tone():
    mixed = 5 + 2 * tone(300) + 0.1 * tone(2500)
    gappy = np.where(np.arange(2000) % 100 == 7, np.nan, mixed)
    table = row_features(signals(mixed, gappy, 0 * TIME, np.nan * TIME), Bands(bands=[100, 1000, 2000, 4000]))
    assert list(table) == ["band_100_1000_Hz", "band_1000_2000_Hz", "band_2000_4000_Hz"]
    np.testing.assert_allclose(10 ** (table.loc[0] / 10), [2, 0, 0.005], atol=1e-6)
    assert table.iloc[1, 0] == pytest.approx(table.iloc[0, 0], abs=0.1)
    assert (table.loc[2] < -200).all() and table.loc[3].isna().all()


def test_equal_bands_need_no_rate_and_add_up_to_the_variance():
    noise = np.random.default_rng(0).normal(0, 3, (20, 2000))
    table = row_features(signals(*noise, rate=None), Bands(bands=4))
    assert list(table) == ["band_1", "band_2", "band_3", "band_4"]
    np.testing.assert_allclose((10 ** (table / 10)).mean(), 9 / 4, rtol=0.1)


def test_the_envelope_gives_the_depth_of_modulation_whatever_the_loudness_and_the_shaft():
    ringing = (1 + 0.4 * tone(81.9) + 0.2 * tone(163.8)) * tone(2500)
    envelope = Envelope(frequencies=[81.1, 118.9])
    table = row_features(signals(ringing, 50 * ringing + 200 * tone(28) + 9), envelope)
    np.testing.assert_allclose(table, [[np.hypot(0.4, 0.2), 0]] * 2, atol=0.01)


def test_a_harmonic_that_two_defects_share_counts_for_neither():
    ringing = (1 + 0.4 * tone(100) + 0.3 * tone(300)) * tone(2500)
    table = row_features(signals(ringing), Envelope(frequencies=[100, 151]))
    np.testing.assert_allclose(table, [[0.4, 0]], atol=0.01)


def test_the_envelope_agrees_with_scipys_hilbert_transform():
    noise = np.random.default_rng(0).normal(size=2000)
    amplitude, taper = np.abs(hilbert(noise - noise.mean())), np.hanning(2001)[:-1]
    line = np.sum((amplitude - amplitude.mean()) * taper * np.exp(-2j * np.pi * 100 * TIME))
    found = row_features(
        signals(noise), Envelope(frequencies=[100], harmonics=1, band=[0, 4000], tolerance=0)
    )
    assert found.iloc[0, 0] == pytest.approx(2 * abs(line) / taper.sum() / amplitude.mean(), abs=2e-3)


@pytest.mark.parametrize(
    ("make", "rate", "message"),
    [
        (lambda: Envelope(frequencies=[80]), None, "Set dataset.rate"),
        (lambda: Envelope(frequencies=[2500]), RATE, "past the 4000 Hz"),
        (lambda: Envelope(frequencies=[4]), RATE, "dataset.window to 4,000"),
        (lambda: Envelope(frequencies=[]), RATE, "List different defect frequencies"),
        (lambda: Envelope(frequencies=[80], band=[900, 100]), RATE, "lowest and highest"),
        (lambda: Envelope(frequencies=[80], band=[101, 102]), RATE, "narrower than"),
        (lambda: Bands(bands=[100, 100.5, 101]), RATE, "too short for bands"),
        (lambda: Bands(bands=0), RATE, "number of bands"),
    ],
)
def test_refusals(make, rate, message):
    with pytest.raises(UserError, match=message):
        row_features(signals(tone(100), rate=rate), make())


def test_small_defects_teach_the_envelope_to_name_large_ones(real_data, tmp_path):
    folders = {"small": {"normal": 97, "inner": 106, "outer": 131}, "large": {"inner": 210, "outer": 235}}
    for size, files in folders.items():
        for name, number in files.items():
            (tmp_path / size / name).mkdir(parents=True)
            shutil.copy(real_data(f"cwru/raw/{number}.mat"), tmp_path / size / name)
    rates = {"normal": 48_000, "*": 12_000}
    data = Recordings(path=str(tmp_path / "small"), channels="DE_time", rate=rates, resample=12_000).load()
    features = resolve(data, Envelope(frequencies=[105.9, 159.9]))  # the outer and inner race at 1,772 rpm
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(row_features(data, features), data.y)
    right = []
    for chunk in data.reader.stream(tmp_path / "large"):
        named = np.array(data.classes)[model.predict(row_features(chunk, features))]
        right += list(named == chunk.ids["file"].str.split("/").str[0])
    assert len(right) > 200 and np.mean(right) >= 0.98


@pytest.mark.parametrize(
    "words",
    [
        ("preprocessing=envelope", "preprocessing.frequencies=[81.1,118.9]"),
        ("preprocessing=bands", "preprocessing.bands=[1000,2450,2550,4000]"),
    ],
)
def test_a_saved_detector_scores_a_frame_of_samples(tmp_path, result_of, words):
    rng, time = np.random.default_rng(0), np.arange(40 * 1024) / RATE

    def recording(depth):
        ringing = (1 + depth * np.sin(2 * np.pi * 81.1 * time)) * np.sin(2 * np.pi * 2500 * time)
        return ringing + rng.normal(0, 0.1, len(time))

    for name, depth in ("good", 0), ("bad", 0.8):
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "a.npy", recording(depth))
    data = "dataset=recordings", f"dataset.path={tmp_path}", f"dataset.rate={RATE}"
    for name, content in to_files(result_of("model=logistic", *data, *words).detector).items():
        (tmp_path / name).write_bytes(content)
    frame = pd.DataFrame({"x": np.concatenate([recording(0), recording(0.8)])})
    scored = load_detector(tmp_path).predict(frame)
    assert scored["end"].tolist() == list(range(1023, 80 * 1024, 1024))
    assert scored["prediction"][:40].mean() < 0.15 and scored["prediction"][40:].mean() == 1
