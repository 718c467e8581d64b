"""From composed settings to jobs: checked, named, and keyed by everything that decides their numbers."""

import json
import re
import sys
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from qexp.cli.building import build_experiment, unused_sections
from qexp.cli.composition import Composed, Composer, leaves
from qexp.cli.execution import PlannedJob, forget_data, load_data
from qexp.cli.grid import SweepPlan, expand
from qexp.cli.objects import locate
from qexp.errors import UserError, unknown
from qexp.job import Job
from qexp.tracking.identity import code_hash, digest, files_hash, library_versions, run_key
from qexp.tracking.outcome import CODE, Outcome

_SECRET = re.compile("token|password|secret|api_?key", re.IGNORECASE)


def plan(grid: SweepPlan, composer: Composer) -> list[PlannedJob]:
    """One job for each distinct cell. One whose settings or data are bad carries its error."""
    # Every setting is checked before any data is read.
    jobs = [_job(cell, grid, composer) for cell in grid.cells]
    forget_data()
    hashes: dict[str, str | UserError] = {}
    for planned in jobs:
        source = digest(planned.job.dataset, planned.job.preprocessing.get("features"))
        if planned.outcome.error is None and source not in hashes:
            try:
                hashes[source] = load_data(planned.job).digest
            except UserError as error:
                hashes[source] = error
        if planned.outcome.error is None and isinstance(hashes[source], UserError):
            planned.outcome.error = str(hashes[source])
        if planned.outcome.error is None:
            planned.outcome.tags["data_hash"] = str(hashes[source])
        own = "" if planned.outcome.error else user_code(planned.job, composer.folders)
        planned.outcome.key = run_key(
            [planned.outcome.params, planned.job.model_dump()], str(hashes.get(source)), own
        )
    return list({planned.outcome.key: planned for planned in jobs}.values())


def compose_job(*words: str) -> Job:
    """The job that these words of a command line describe."""
    composer = Composer()
    grid = expand(composer, words, sweep=False)
    return _job(grid.cells[0], grid, composer).job


def as_text(value: Any) -> str:
    """A setting as MLflow shows it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _job(cell: Composed, grid: SweepPlan, composer: Composer) -> PlannedJob:
    settings, error = cell.settings, None
    experiment = settings.pop("experiment") or cell.choices.get("study", "qexp")
    choices = {group: name for group, name in cell.choices.items() if group in settings}
    settings.pop("launch")
    shown = dict(leaves(settings))
    trainer = settings["training"]["engine"]
    if trainer not in composer.options("engine"):
        raise unknown("training.engine", trainer, composer.options("engine"))
    # One engine in both roles is one object, so that it has one budget.
    same = trainer == choices["engine"]
    settings["training"]["engine"] = (
        None if same else composer.compose([f"engine={trainer}"]).settings["engine"]
    )
    job = _typed(choices, settings)
    try:
        for section in unused_sections(build_experiment(job)):
            choices[section], settings[section] = "none", {"name": "raw"} if section == "encoding" else {}
            shown = {key: value for key, value in shown.items() if not key.startswith(f"{section}.")}
    except UserError as failure:
        error = str(failure)
    hidden = ("_target_", "encoding.name")
    params = choices | {
        k: "***" if _SECRET.search(k) else as_text(v) for k, v in shown.items() if not k.endswith(hidden)
    }
    tags = {CODE: code_hash(), "qexp.version": _version()} | {
        f"version.{k}": v for k, v in library_versions().items()
    }
    outcome = Outcome(
        experiment=experiment, name=_name(params, grid), key="", params=params, tags=tags, error=error
    )
    return PlannedJob(job=_typed(choices, settings), outcome=outcome)


def _typed(choices: dict[str, str], settings: dict[str, Any]) -> Job:
    try:
        return Job(choices=choices, **settings)
    except ValidationError as error:
        first = error.errors()[0]
        key, expected = ".".join(map(str, first["loc"])), first["msg"].split(", unable")[0]
        raise UserError(
            f"{key}={first['input']} is not valid: {expected.replace('Input should be', 'give')}."
        ) from None


def _name(params: dict[str, str], grid: SweepPlan) -> str:
    """The model, the data, and whatever else tells the job from the rest of its sweep."""
    data = Path(params["dataset.path"]).name if "dataset.path" in params else params["dataset"]
    plain = {"model", "dataset", "dataset.path", "protocol" * (params["protocol"] == "paper")}
    others = [
        f"{key.removeprefix('model.')}={params[key]}" for key in grid.axes if key in params.keys() - plain
    ]
    return " ".join(
        [params["model"], "on", data, *others, *["(paper protocol: leaks)"] * ("protocol" in plain)]
    )[:240]


@cache
def _version() -> str:
    return version("qexp")


def user_code(job: Job, folders: Sequence[Path]) -> str:
    """A hash of the code outside qexp that these settings name."""
    targets = [
        value
        for key, value in leaves(job.model_dump())
        if key.endswith("_target_") and not value.startswith("qexp.")
    ]
    return digest([_target_hash(target, tuple(folders)) for target in targets])


@cache
def _target_hash(target: str, folders: tuple[Path, ...]) -> str:
    """Of a target's module, its library's version, and the code in the user's config folders."""
    module = sys.modules[locate(target).__module__]
    files = {Path(module.__file__)} if getattr(module, "__file__", None) else set()  # type: ignore[arg-type]
    if not any("site-packages" in file.parts for file in files):
        patterns = [f"{depth}*.{kind}" for depth in ("", "*/", "*/*/") for kind in ("py", "qasm", "qpy")]
        roots = [*folders, *(file.parent for file in files)]
        files |= {file.absolute() for root in roots for pattern in patterns for file in root.glob(pattern)}
    return digest(files_hash(files), getattr(sys.modules[module.__name__.split(".")[0]], "__version__", None))
