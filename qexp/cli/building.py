"""From a job's settings to the typed `Experiment` that they describe."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from qexp.architectures import Architecture
from qexp.cli.objects import build
from qexp.errors import require
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.fitting import Candidate, Model
from qexp.job import Job, Settings
from qexp.learning.estimators import QuantumAutoencoder, QuantumClassifier


def build_experiment(job: Job) -> Experiment:
    """Build and check every part. `training.engine` is an engine's settings, or null for the test one."""
    engine, reduction = build(job.engine, "engine"), build(job.preprocessing, "preprocessing")
    training = build(job.training.engine, "training.engine") or engine
    return Experiment(
        model=Model(list(_candidates(job, reduction.components)), training),
        preprocessing=reduction,
        resampling=build(job.resampling, "resampling") or None,
        engine=engine,
        **{part: build(getattr(job, part), part) for part in ("protocol", "threshold", "noise")},
        seed=job.seed,
        control=job.control,
        training_noise=job.training.noise,
    )


def unused_sections(experiment: Experiment) -> list[str]:
    """The groups whose settings make no difference to this experiment."""
    architecture = getattr(experiment.model.first, "architecture", None)
    unused = {
        "optimizer": not isinstance(architecture, Architecture),
        "encoding": not getattr(architecture, "encodes", False),
        "resampling": experiment.model.task == "anomaly",
    }
    return [section for section, ignored in unused.items() if ignored]


def _candidates(job: Job, components: int) -> Iterator[Candidate]:
    for chosen, node in _choices(job.model):
        require("_target_" in node, "The model's YAML file needs a `_target_`: the class to build.")
        model = build(node, "model")
        if not isinstance(model, Architecture):
            yield Candidate(model, chosen)
            continue
        kind = QuantumAutoencoder if model.task == "anomaly" else QuantumClassifier
        optimizer = build(job.optimizer, "optimizer")
        encodings = [{"encoding": each["name"]} for _, each in _choices(job.encoding)]
        for encoding in encodings if model.encodes else [{}]:
            yield Candidate(
                kind(model, optimizer=optimizer, components=components, **encoding), chosen | encoding
            )


def _choices(node: Settings) -> Iterator[tuple[dict[str, Any], Settings]]:
    """Each combination of the node's `{choose: [...]}` values, alone and within the node."""
    lists = {
        key: value["choose"] for key, value in node.items() if isinstance(value, dict) and "choose" in value
    }
    for key, values in lists.items():
        require(isinstance(values, list), f"'{key}' must choose from a list, such as {{choose: [1, 10]}}.")
    for values in product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        yield chosen, node | chosen
