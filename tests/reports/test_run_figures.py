from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor

from qexp.reports.run_figures import figures, pr_panel, roc_panel
from qexp.reports.style import COLOURS, LEAK

NOISE = {(channel, eta): 0.9 - eta for channel in ("bit_flip", "=custom") for eta in (0.5, 0.0)}


def pixels(png, colour):
    """Rows and columns of the pixels of about that colour."""
    image = np.asarray(Image.open(BytesIO(png)).convert("RGB"), dtype=int)
    return np.nonzero(np.abs(image - ImageColor.getrgb(colour)).max(axis=2) < 25)


def test_only_defined_figures_are_drawn(record, unlabelled):
    assert set(figures(record().summary)) == {"confusion_matrix.png", "roc_curve.png", "pr_curve.png"}
    assert set(figures(unlabelled.summary)) == {"confusion_matrix.png"}
    assert {"noise.png", "noise.csv"} < set(figures(record(noise=NOISE).summary, "readout"))


def test_a_runs_curves_have_bands_and_stand_beside_the_best_reference(summary_of):
    summary = summary_of("model=logistic", "dataset.rows=150")
    areas = {name: card.metrics["roc_auc"].mean for name, card in summary.references.items()}
    panel = roc_panel(summary)
    assert np.trapezoid(panel.baseline.y, panel.baseline.x) == pytest.approx(max(areas.values()), abs=0.02)
    for line in (*panel.lines, panel.baseline, *pr_panel(summary).lines):
        assert (np.diff([line.low, line.y, line.high], axis=0) > -1e-3).all()
        assert np.mean(line.high - line.low) > 0.05
    assert len(pixels(figures(summary)["roc_curve.png"], COLOURS[0])[0]) > 200


def test_every_leaking_figure_is_marked(record):
    for protocol in ("cv", "paper"):
        files = figures(record(noise=NOISE, params={"protocol": protocol}).summary)
        table = pd.read_csv(BytesIO(files.pop("noise.csv")))
        assert set(table.leaking) == {protocol == "paper"}
        for png in files.values():
            assert (pixels(png, LEAK)[0] < 50).any() == (protocol == "paper")


def test_the_noise_table_holds_every_point_as_inert_text(record):
    table = pd.read_csv(BytesIO(figures(record(noise=NOISE).summary)["noise.csv"]))
    assert list(table.channel) == ["bit_flip"] * 2 + ["'=custom"] * 2
    np.testing.assert_allclose(table.f1, 0.9 - table.strength)


def test_any_labels_and_any_number_of_classes_are_drawn(record):
    for count in (3, 10, 200):
        classes = [f"$\\frac{{{n}$ é\n故障" + "x" * n for n in range(count)]
        png = figures(record(classes=classes).summary)["confusion_matrix.png"]
        assert 300 < max(Image.open(BytesIO(png)).size) < 2000
