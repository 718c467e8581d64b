"""One job: everything that decides a run's numbers, as data that can be stored and run again."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

Settings = dict[str, Any]
"""A section of the configuration. Its `_target_` names the class that the other keys are passed to."""

Control = Literal["none", "no_entanglement", "untrained", "shuffled_labels"]
TrainingNoise = Literal["none", "threshold", "weights"]


class Training(BaseModel):
    """How the model is fitted.

    Attributes:
        engine: The engine that fits; None for the one that scores the test rows.
        noise: What is done again under each noise setting.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    engine: Settings | None
    noise: TrainingNoise


class Job(BaseModel):
    """The composed configuration of one run. Each run stores its own as `job.json`.

    A token or a password among the settings is never part of it: `***` stands in its place. A value from
    the environment is held as its `${oc.env:NAME}`.

    Attributes:
        choices: The name chosen in each group, such as `{"model": "qsvm_rqnn_v1"}`.
        control: Takes one thing away from the model, to show what that thing contributes.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    choices: dict[str, str]
    dataset: Settings
    preprocessing: Settings
    resampling: Settings
    encoding: Settings
    optimizer: Settings
    model: Settings
    protocol: Settings
    engine: Settings
    noise: Settings
    threshold: Settings
    search: Settings
    training: Training
    control: Control
    seed: NonNegativeInt
