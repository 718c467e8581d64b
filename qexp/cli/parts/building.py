"""From a job's settings to the typed `Experiment` that they describe."""

import inspect
from dataclasses import fields
from functools import cache
from typing import Any

import yaml

from qexp.architectures import Architecture
from qexp.architectures.base import Task
from qexp.cli.config.composition import CONF
from qexp.cli.parts.objects import build, locate
from qexp.cli.parts.search import candidates, tuned_settings
from qexp.errors import UserError, require
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.training.fitting import Candidate, Model
from qexp.evaluation.training.folds import Preparation
from qexp.job import Job, Settings
from qexp.learning.estimators import QuantumAutoencoder, QuantumClassifier
from qexp.preprocessing.pipeline import PAPERS_COMPONENTS, Preprocessing

MOST_TRIALS = 10_000
TUNABLE = ("model", "preprocessing", "resampling", "optimizer", "encoding")
# The baselines beside each kind of model, with how many of their own candidates each tries.
BASELINES = {"classification": {"logistic": 4, "boosting": 1}, "anomaly": {"mahalanobis": 1, "knn": 1}}


def build_experiment(job: Job) -> Experiment:
    """Build and check every part of a job but its data."""
    for setting in tuned_settings(job.model_dump(exclude={"choices", *TUNABLE})):
        raise UserError(
            f"'{setting.key}' decides how a model is tested, so it cannot be tuned. Sweep it with -m instead."
        )
    trials = job.search.get("trials")
    require(
        isinstance(trials, int) and 1 <= trials <= MOST_TRIALS,
        f"search.trials={trials}: give a whole number from 1 to {MOST_TRIALS:,}.",
    )
    engine, threshold = build(job.engine, "engine"), build(job.threshold, "threshold")
    model = Model(
        [
            _candidate(sections, chosen, bounded=threshold.fail_safe)
            for chosen, sections in candidates(_sections_in_use(job), job.search["trials"], abs(job.seed))
        ],
        build(job.training.engine, "training.engine") or engine,
    )
    return Experiment(
        model=model,
        baselines=_baselines(model.task),
        protocol=build(job.protocol, "protocol"),
        threshold=threshold,
        engine=engine,
        noise=build(job.noise, "noise"),
        training_noise=job.training.noise,
        control=job.control,
        seed=job.seed,
    )


def unused_sections(experiment: Experiment) -> list[str]:
    """The groups whose settings make no difference to this experiment."""
    return _unused(getattr(experiment.model.first, "architecture", None), experiment.model.task)


def _unused(architecture: Any, task: Task) -> list[str]:
    unused = {
        "optimizer": not isinstance(architecture, Architecture),
        "encoding": not getattr(architecture, "encodes", False),
        "resampling": task == "anomaly",
    }
    return [section for section, ignored in unused.items() if ignored]


def _sections_in_use(job: Job) -> Settings:
    """The tunable sections. One that the model does not use must not use up its trials."""
    sections = {name: getattr(job, name) for name in TUNABLE}
    if not any(setting.place[0] != "model" for setting in tuned_settings(sections)):
        return sections
    first = next(candidates(sections, 1, 0))[1]
    model = Model([_candidate(first, {}, bounded=False)])
    return sections | {
        name: first[name] for name in _unused(getattr(model.first, "architecture", None), model.task)
    }


def _candidate(sections: Settings, chosen: dict[str, Any], *, bounded: bool) -> Candidate:
    require("_target_" in sections["model"], "The model's YAML file needs a `_target_`: the class to build.")
    estimator = build(sections["model"], "model")
    needed = estimator.components_needed() if hasattr(estimator, "components_needed") else None
    if isinstance(estimator, Architecture):
        needed = needed or PAPERS_COMPONENTS
    preprocessing = _preprocessing(sections["preprocessing"]).for_model(needed)
    if isinstance(estimator, Architecture):
        kind = QuantumAutoencoder if estimator.task == "anomaly" else QuantumClassifier
        encoding = {"encoding": sections["encoding"]["name"]} if estimator.encodes else {}
        optimizer = build(sections["optimizer"], "optimizer")
        estimator = kind(estimator, optimizer=optimizer, components=preprocessing.width, **encoding)
    elif hasattr(estimator, "novelty") and hasattr(estimator, "set_params"):
        estimator.set_params(novelty=True)  # without it, LocalOutlierFactor cannot score new rows
    preparation = Preparation(preprocessing, build(sections["resampling"], "resampling") or None, bounded)
    names = {key: key.removeprefix("model.").removesuffix(".name") for key in chosen}
    return Candidate(estimator, preparation, {names[key]: value for key, value in chosen.items()})


def _preprocessing(node: Settings) -> Preprocessing:
    """A file that names a transformer, such as KernelPCA, stands for the usual steps with that reducer."""
    require(
        "_target_" in node,
        "The preprocessing has no `_target_`: choose one, as in preprocessing=NAME, or add it to your file.",
    )
    target = locate(node["_target_"])
    if not (inspect.isclass(target) and issubclass(target, Preprocessing)):
        # A model's file may have added settings of ours, such as `scale`.
        ours = {field.name for field in fields(Preprocessing)} - set(inspect.signature(target).parameters)
        node = {
            "_target_": f"{Preprocessing.__module__}.Preprocessing",
            "reducer": {key: value for key, value in node.items() if key not in ours},
            **{key: value for key, value in node.items() if key in ours},
        }
    return build(node, "preprocessing")


@cache
def _baselines(task: Task) -> dict[str, Model]:
    """From the same files as `model=logistic` and the others."""
    baselines, preparation = {}, Preparation(Preprocessing(components=None))
    for name, trials in BASELINES[task].items():
        node = yaml.safe_load((CONF / "model" / f"{name}.yaml").read_text(encoding="utf-8"))["model"]
        filled = [sections["model"] for _, sections in candidates({"model": node}, trials, 0)]
        baselines[name] = Model([Candidate(build(each, name), preparation) for each in filled])
    return baselines
