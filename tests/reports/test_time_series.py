import pytest

from qexp.reports.sections import time_series
from qexp.reports.study import Study


def test_tsb_ad_means_stand_beside_the_published_ones_with_the_held_out_series_apart(record):
    runs = []
    for name, volume in {"001_NAB": 0.4, "003_MSL_id_2": 0.6}.items():
        run = record(
            "qae_density", volume, task="anomaly", params={"dataset": "tsb_ad", "dataset.name": name}
        )
        run.summary.data_hash = name
        for card in run.summary.model, run.summary.references["mahalanobis"]:
            card.metrics["vus_pr"] = card.metrics["f1"]
        runs.append(run)
    means = time_series.section(Study.of(runs, {})).blocks[0]
    assert means.columns == ["Detector", "All (2)", "Held out (1)"]
    assert {name: values for name, *values in means.rows} == {
        "qae_density": pytest.approx([0.5, 0.6]),
        "mahalanobis (reference)": pytest.approx([0.7, 0.7]),
        "KMeansAD (published)": pytest.approx([0.21, 0.301]),
        "Sub-PCA (published)": [None, None],
        "DualRefKNN (published)": pytest.approx([0.7595, 0.895]),
    }
