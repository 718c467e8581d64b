"""From one cell's settings to its typed `Job`."""

from dataclasses import dataclass
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf
from pydantic import ValidationError

from qexp.cli.config.composition import Composer
from qexp.cli.config.grid import Grids
from qexp.cli.config.quoting import key_of
from qexp.cli.config.request import Cell, Request
from qexp.cli.config.secrets import ENVIRONMENT, Secrets, concealed, is_secret
from qexp.cli.config.settings import differences, dotted, escaped, expectation, leaves, mapped, value_at
from qexp.errors import UserError, require, unknown
from qexp.job import Job, Settings

_SECTIONS = [name for name in Job.model_fields if name != "choices"]
_FITTING = "training engine"  # where its settings wait to be filled in: no override can name this key


@dataclass(frozen=True)
class Described:
    """A job, and what is known of it before its parts are built.

    Attributes:
        job: As it may be stored, without the `secrets`.
        experiment: The MLflow experiment that it belongs to.
        shown: Each setting under its dotted key, as MLflow will list it.
        from_environment: By section, the values other than secrets that the environment gives.
    """

    job: Job
    secrets: Secrets
    experiment: str
    shown: dict[str, Any]
    from_environment: Settings
    cell: Cell


def describe_cell(cell: Cell, request: Request) -> Described:
    """Fill in the cell's interpolations, set its two engines apart, and take out its secrets."""
    composer = request.composer
    _require_whole(cell.settings, composer)
    callers = HydraConfig.instance().cfg
    try:
        if "${hydra:" in repr(cell.settings):
            HydraConfig.instance().set_config(request.hydra_config(cell))
        settings = cell.settings | {_FITTING: _training_engine(cell, composer)}
        real, filled = composer.resolve(settings), filled_in(settings, composer)
        stored = filled
        if ENVIRONMENT in repr(settings):
            stored = concealed(composer.resolve(mapped(concealed(settings), _as_reference)))
            stored |= {name: real[name] for name in ("seed", "control")}  # their types hold no secret
            stored["training"] = stored["training"] | {"noise": real["training"].get("noise")}
    finally:
        HydraConfig.instance().cfg = callers
    choices = {group: name for group, name in cell.choices.items() if group in _SECTIONS}
    same_engine = real[_FITTING] in (None, real["engine"])
    sections = _sections(stored, same_engine)
    # A `_target_` goes without saying if it is the one that qexp's own file for that choice names.
    usual, typed = composer.packaged_targets(choices), set(map(key_of, cell.words))
    shown = {
        key: value
        for key, value in leaves({name: stored[name] for name in _SECTIONS})
        if key in typed or not (key == "encoding.name" or (key.endswith("_target_") and value in usual))
    }
    hidden = differences(_sections(real, same_engine), sections) if real != stored else []
    variable: Settings = {}
    named = concealed(sections, references=False)
    for place, value, _ in differences(_sections(filled, same_engine), named) if filled != stored else []:
        variable.setdefault(str(place[0]), []).append(value)
    return Described(
        job=_typed_job(choices, sections),
        secrets={place: (value, stand_in) for place, value, stand_in in hidden},
        experiment=_experiment(filled, cell.choices),
        shown=shown,
        from_environment=variable,
        cell=cell,
    )


def describe_grids(grids: Grids, request: Request) -> list[Described]:
    """The job of each cell."""
    return [describe_cell(cell, request) for cell in grids.cells]


def filled_in(settings: Settings, composer: Composer) -> Settings:
    """The settings with each interpolation filled in, and with `***` for each secret."""
    return concealed(composer.resolve(concealed(settings, references=False)), references=False)


def with_secrets(job: Job, secrets: Secrets) -> Job:
    """The job as its parts must be built. It is never to be stored or shown."""
    if not secrets:
        return job
    return Job(**mapped(job.model_dump(), lambda place, value: secrets.get(place, [value])[0]))


def with_environment(job: Job, secrets: Secrets) -> Job:
    """The job with the paths and names that the environment gives, and without its tokens and passwords."""
    return with_secrets(job, {place: pair for place, pair in secrets.items() if not is_secret(dotted(place))})


def _as_reference(place: object, value: Any) -> Any:
    return escaped(value) if isinstance(value, str) and ENVIRONMENT in value else value


def _require_whole(settings: Settings, composer: Composer) -> None:
    for name in (name for name in _SECTIONS if name not in settings):
        remedy = f"choose one, as in {name}=NAME" if composer.options(name) else "give it a value"
        raise UserError(
            f"A job needs `{name}`, so it cannot be left out: {remedy}. A primary file of your own can start "
            "from qexp's with `defaults: [config, _self_]`."
        )
    for key, value in leaves(settings):
        require(value != "???", f"{key} has no value: give one, as in {key}=...")


def _sections(settings: Settings, same_engine: bool) -> Settings:
    training = {
        "engine": None if same_engine else settings[_FITTING],
        "noise": settings["training"].get("noise"),
    }
    return {name: settings[name] for name in _SECTIONS} | {"training": training}


def _experiment(settings: Settings, choices: dict[str, str]) -> str:
    name = value_at(settings, "launch.experiment") or settings.get("experiment")
    require(
        not isinstance(name, dict | list),
        "`experiment` names the MLflow experiment. Start a file in experiment/ with `# @package _global_`.",
    )
    return str(name or choices.get("study") or choices.get("experiment") or "qexp")


def _training_engine(cell: Cell, composer: Composer) -> Settings:
    """The whole settings of the engine that fits."""
    require(isinstance(cell.settings["training"], dict), "'training' is a section: set training.engine, say.")
    options = {key: value for key, value in cell.settings["training"].items() if key != "noise"}
    name, scoring = options.pop("engine", None), cell.settings["engine"]
    if isinstance(name, str) and "${" in name:
        name = composer.resolve(cell.settings)["training"]["engine"]
    if isinstance(name, dict):  # from engine@training.engine=NAME
        engine = name
    elif name is None or (name == cell.choices.get("engine") and "budget" in scoring):
        engine = scoring  # one account in both roles, with one budget
    elif name in composer.options("engine"):
        # Composed under a key that no override or overlay of `engine` reaches.
        own = composer.compose([*composer.search_path, f"+engine@fitting={name}"]).settings["fitting"]
        engine = own if "_target_" in own else own.get("engine", own)
    else:
        raise unknown("training.engine", name, composer.options("engine"))
    for key in options.keys() - engine.keys():
        known = [f"training.{each}" for each in ("engine", "noise", *engine) if each != "_target_"]
        raise unknown("setting", f"training.{key}", known)
    merged: Any = OmegaConf.to_container(OmegaConf.merge(engine, options)) if options else engine
    return merged


def _typed_job(choices: dict[str, str], sections: Settings) -> Job:
    try:
        return Job(choices=choices, **sections)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(
            f"{dotted(first['loc'])}={first['input']} is not valid: {expectation(error)}."
        ) from None
