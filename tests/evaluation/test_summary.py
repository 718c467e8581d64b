import json

import pytest

from qexp.evaluation.summary import Summary
from qexp.migration import FORMAT


def stored(version, references):
    def card(f1):
        return {"metrics": {"f1": {"mean": f1, "low": 0, "high": 1, "folds": []}}, "confusion": [[1]]}

    sizes = {"rows": 9, "positives": 3, "test_train_ratio": 0.25, "fit_seconds": 1}
    kind = {"task": "classification", "quantum": True, "leaking": False, "classes": ["ok", "worn"]}
    cards = {"model": card(0.1), "references": {name: card(f1) for name, f1 in references.items()}}
    return json.dumps({"format": version, "data_hash": "d", "split_hash": "s"} | sizes | kind | cards)


@pytest.mark.parametrize("name", ["logistic", "mahalanobis"])
def test_references_of_the_first_format_are_known_to_have_seen_the_components(name):
    summary = Summary.read(stored(1, {"constant": 0.5, name: 0.7}))
    scores = {name: card.metrics["f1"].mean for name, card in summary.references.items()}
    assert scores == {"constant": 0.5, f"{name}_reduced": 0.7}
    assert Summary.read(summary.model_dump_json()) == summary


@pytest.mark.parametrize("version", [FORMAT, FORMAT + 1])
def test_later_formats_are_read_as_they_are(version):
    summary = Summary.read(stored(version, {"logistic": 0.7}))
    assert (summary.format, list(summary.references)) == (version, ["logistic"])
