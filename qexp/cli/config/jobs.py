"""From one cell's settings to its typed `Job`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from qexp.cli.config.composition import Composer
from qexp.cli.config.request import Cell
from qexp.cli.config.secrets import Secrets, find_secrets, masked, restored
from qexp.cli.config.settings import assigned, leaves, value_at
from qexp.cli.parts.objects import expectation
from qexp.errors import UserError, require, unknown
from qexp.job import Job, Settings

if TYPE_CHECKING:
    from qexp.tracking.outcome import Outcome

_SECTIONS = [name for name in Job.model_fields if name != "choices"]


class JobFailedError(UserError):
    """Tells Hydra's callbacks and sweepers that a job has failed. The end of the command says why."""


@dataclass(frozen=True)
class Described:
    """A job, and what is known of it before its parts are built.

    Attributes:
        job: It has `***` in place of each of the `secrets`.
        experiment: The MLflow experiment that it belongs to.
        shown: Each setting under its dotted key, as MLflow will list it.
    """

    job: Job
    secrets: Secrets
    experiment: str
    shown: dict[str, Any]


def describe_cell(cell: Cell, composer: Composer) -> Described:
    """Fill in the cell's interpolations, set its two engines apart, and take out its secrets."""
    resolved = composer.resolve(cell.settings)
    for name in _SECTIONS:
        remedy = f"choose one, as in {name}=NAME" if composer.options(name) else "give it a value"
        require(
            name in resolved,
            f"A job needs `{name}`, so it cannot be left out: {remedy}. A primary file of your own can start "
            "from qexp's with `defaults: [config, _self_]`.",
        )
    settings = {name: resolved[name] for name in _SECTIONS}
    choices = {group: name for group, name in cell.choices.items() if group in settings}
    whole = settings | {"training": _training(settings, cell, composer)}
    secrets = find_secrets(whole)
    job = typed_job(choices, masked(whole, secrets))
    # A `_target_` goes without saying if it is the one that qexp's own file for that choice names.
    usual, typed = composer.packaged_targets(choices), {override.key for override, _ in cell.picks}
    shown = {
        key: value
        for key, value in leaves(masked(settings, find_secrets(settings)))
        if key in typed or not (key == "encoding.name" or (key.endswith("_target_") and value in usual))
    }
    return Described(job, secrets, _experiment(resolved, cell.choices), shown)


def with_secrets(job: Job, secrets: Secrets) -> Job:
    """The job as its parts must be built. It is never to be stored or shown."""
    return Job(**restored(job.model_dump(), secrets)) if secrets else job


def objective_of(outcome: "Outcome") -> float | None:
    """What a job returns to Hydra, for a sweeper to maximise: its score on validation rows.

    Returns:
        None under a protocol that leaks, whose validation rows are its test rows.
    """
    if outcome.error or outcome.summary is None:
        raise JobFailedError(outcome.error or f"The stored run of {outcome.name} is damaged: delete it.")
    return None if outcome.summary.leaking else outcome.summary.validation_score


def _experiment(settings: Settings, choices: dict[str, str]) -> str:
    name = value_at(settings, "launch.experiment") or settings.get("experiment")
    require(
        not isinstance(name, dict | list),
        "`experiment` names the MLflow experiment. Start a file in experiment/ with `# @package _global_`.",
    )
    return str(name or choices.get("study") or choices.get("experiment") or "qexp")


def _training(settings: Settings, cell: Cell, composer: Composer) -> Settings:
    """`training` with the whole settings of its engine, or with None if the scoring engine also fits."""
    require(isinstance(settings["training"], dict), "'training' is a section: set training.engine, say.")
    options = dict(settings["training"])
    name, noise = options.pop("engine", None), options.pop("noise", None)
    if isinstance(name, dict):  # from engine@training.engine=NAME
        engine = name
    elif name not in composer.options("engine"):
        raise unknown("training.engine", name, composer.options("engine"))
    elif name == cell.choices.get("engine") and "budget" in settings["engine"]:
        engine = settings["engine"]  # one account in both roles, with one budget
    else:
        engine = _own_settings(name, composer)
        if "${" in repr(engine):
            engine = composer.resolve(cell.settings | {"engine": engine})["engine"]
    for key, value in options.items():
        if key not in engine:
            raise unknown("setting", f"training.{key}", _training_keys(engine))
        engine = assigned({"engine": engine}, f"engine.{key}", value, prefix="+", choices={})["engine"]
    return {"engine": None if engine == settings["engine"] else engine, "noise": noise}


def _own_settings(engine: str, composer: Composer) -> Settings:
    """Those of the engine's file, composed under a key that no override or overlay of `engine` reaches."""
    own = composer.compose([composer.choice("engine@fitting", engine, "+")]).settings["fitting"]
    return own if "_target_" in own else own.get("engine", own)


def _training_keys(engine: Settings) -> list[str]:
    return [f"training.{key}" for key in ("engine", "noise", *engine) if key != "_target_"]


def typed_job(choices: dict[str, str], settings: Settings) -> Job:
    """The job with these sections, or the error in one."""
    try:
        return Job(choices=choices, **settings)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise UserError(f"{key}={first['input']} is not valid: {expectation(error)}.") from None
