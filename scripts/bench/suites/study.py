"""`study=comparison` on two cores and on one. It needs the published data, and takes many minutes."""

import os
from collections.abc import Iterator
from contextlib import chdir

from qexp.tracking.store import Store
from scripts.bench.harness import Figures, Trial, agree
from scripts.bench.processes import QEXP, new_folder, run


def cases() -> Iterator[Trial]:
    """The launcher's speed-up."""
    yield Trial(name="study=comparison with hydra/launcher=joblib, 2 cores", take=_both, target=1.7)


def _both() -> Figures:
    allowed = sorted(os.sched_getaffinity(0))
    assert len(allowed) >= 2, "This needs two cores."
    run(QEXP, "study=smoke")  # so that neither side compiles the kernels
    (ours, scores), (serial, expected) = _study(allowed[:2], "joblib"), _study(allowed[:1], "basic")
    assert scores.keys() == expected.keys()
    agree([expected[job] for job in scores], list(scores.values()), 1e-9, "One core")
    return Figures(ours, {"the same study on one core": serial}, f"{len(scores)} jobs")


def _study(cores: list[int], launcher: str) -> tuple[float, dict[str, list[float]]]:
    """The seconds, and each job's F1 on each fold."""
    os.sched_setaffinity(0, cores)
    with chdir(new_folder()):
        seconds = run(QEXP, "study=comparison", f"hydra/launcher={launcher}").seconds
        store = Store()
        records = store.records(store.experiment("comparison"))
    return seconds, {
        str(sorted(record.params.items())): list(record.summary.model.metrics["f1"].folds)
        for record in records
        if record.summary
    }
