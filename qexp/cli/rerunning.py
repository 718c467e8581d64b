"""`qexp rerun`: a stored job again, and its scores beside the stored ones."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qexp.cli import terminal
from qexp.cli.api import FinishedRun, run_described
from qexp.cli.config.jobs import Described, describe_cell, typed_job
from qexp.cli.config.overrides import Override, parse_override
from qexp.cli.config.request import Request, read_request
from qexp.cli.config.secrets import MASK, dotted, find_secrets, masked
from qexp.cli.config.settings import assigned, leaves
from qexp.cli.parts.objects import make_importable
from qexp.cli.running.planning import CONFIG_FOLDERS
from qexp.errors import UserError, require
from qexp.evaluation.scores.metrics import METRICS
from qexp.job import Job
from qexp.tracking.latest import begin_command
from qexp.tracking.outcome import CODE
from qexp.tracking.store import Store
from qexp.wording import counted

RERUN_OF = "qexp.rerun_of"
# Another processor or library may add in another order. This is far below any difference that matters.
TOLERANCE = 1e-9

# Settings that did not exist when runs had no job.json, with the values that give those runs' method.
_EARLIER_METHOD = {
    "preprocessing.wild_cells": "keep",
    "preprocessing.residual": False,
    "threshold.fail_safe": False,
}


def rerun(reference: str, words: Sequence[str], folders: Sequence[Path]) -> int:
    """Log the job again beside its run. Returns 0 if the scores are the same, and 1 if not."""
    store = Store()
    run = store.find(reference, controls=True)
    params, tags = run.data.params, run.data.tags
    with store.files(run, "scores.parquet") as path:
        stored_scores = pd.read_parquet(path)
    folders = folders or [
        path for path in map(Path, json.loads(tags.get(CONFIG_FOLDERS, "[]"))) if path.is_dir()
    ]
    request = read_request([], folders=folders)
    make_importable(folders)
    if job := store.job(run):
        shown = {
            key: value
            for key, value in params.items()
            if key not in job.choices and not key.endswith(".code")
        }
        described = Described(job, {}, "", shown)
    else:
        described = _from_parameters(params, request)
    experiment = store.client.get_experiment(run.info.experiment_id).name
    described = replace(_changed(described, words, request), experiment=experiment)
    terminal.say(f"Running {run.info.run_id[:8]} again: {run.info.run_name}.")
    begin_command()
    try:
        again = run_described(request, described, [(RERUN_OF, run.info.run_id)])
    except RuntimeError as error:
        terminal.warn(f"qexp: {error}")
        return 1
    same = _compare(stored_scores, run.data.metrics, again)
    new = store.client.get_run(again.run_id).data
    if not same:
        terminal.say(*_causes(tags | params, new.tags | new.params, words))
    terminal.say(f"The new run is {again.run_id}.")
    return 0 if same else 1


def _changed(described: Described, words: Sequence[str], request: Request) -> Described:
    """The job with the user's words applied, and with its secrets supplied by them."""
    settings, shown = _numbered_keys(described.job.model_dump()), dict(described.shown)
    choices = settings.pop("choices")
    for word in words:
        override = parse_override(word, sweep=False, settings=settings)
        require(
            not request.composer.options(override.key),
            f"A rerun keeps its {override.key}: start a new run with `qexp {word}`.",
        )
        value = request.composer.resolve({"value": override.values[0]})["value"]
        settings = assigned(settings, override.key, value, prefix=override.prefix, choices=choices)
        shown[override.key] = masked(value, find_secrets(value, override.key))
    secrets = find_secrets(settings)
    missing = [f"{dotted(place)}=..." for place, value in secrets.items() if value == MASK]
    require(not missing, f"A run does not store its secrets: add {' '.join(missing)} to the command.")
    return Described(typed_job(choices, masked(settings, secrets)), secrets, described.experiment, shown)


def _numbered_keys(node: Any) -> Any:
    """JSON has turned the keys of a mapping such as `class_weight: {0: 1, 1: 5}` into text."""
    if not isinstance(node, dict):
        return node
    return {int(key) if str(key).isdecimal() else key: _numbered_keys(value) for key, value in node.items()}


def _from_parameters(params: Mapping[str, str], request: Request) -> Described:
    """The job of a run from before jobs were stored, from its parameters and today's files."""
    composer = request.composer
    groups = [key for key in Job.model_fields if key in params and composer.options(key)]
    # `none` also stood for a group that the model did not use, and encoding=none had no other meaning.
    picks = [(Override(key, ()), params[key]) for key in groups if (key, params[key]) != ("encoding", "none")]
    cell = request.cell(picks)
    settings, gone = cell.settings, []
    known = dict(leaves(settings))
    values = {key: value for key, value in _EARLIER_METHOD.items() if key in known}
    values |= {
        key: _parameter(key, text, known.get(key)) for key, text in params.items() if key not in groups
    }
    for key, value in values.items():
        # A class that is not qexp's may have been given arguments that its file lacks.
        ours = str(known.get(f"{key.rpartition('.')[0]}._target_", "qexp.")).startswith("qexp.")
        try:
            settings = assigned(settings, key, value, prefix="" if ours else "+", choices=cell.choices)
        except UserError:
            gone.append(f"{key}={params[key]}")
    terminal.say("This run is from before qexp stored whole jobs, so its job is rebuilt from its parameters.")
    if gone:
        terminal.say(f"These settings no longer exist: {' '.join(gone)}.")
    described = describe_cell(replace(cell, settings=settings), composer)
    return replace(described, secrets={})


def _parameter(key: str, text: str, default: Any) -> Any:
    """A parameter was stored as JSON unless it was text, and a label such as `1` was text."""
    if (
        text != "null"
        and key.startswith("dataset.")
        and not text.startswith("[")
        and isinstance(default, str | None)
    ):
        return text.replace("${", r"\${")
    try:
        return _numbered_keys(json.loads(text))
    except ValueError:
        return text.replace("${", r"\${")


def _compare(stored: pd.DataFrame, metrics: Mapping[str, float], again: FinishedRun) -> bool:
    """Show both runs' metrics, and say whether every test row has the same score and prediction."""
    rows = [
        [
            metric.label,
            *(f"{side[key]:.6f}" if key in side else "undefined" for side in (metrics, again.metrics)),
        ]
        for name, metric in METRICS.items()
        if (key := f"test_{name}") in metrics or key in again.metrics
    ]
    terminal.say("")
    terminal.show_table(["", "stored", "now"], rows)
    terminal.say("")
    now = again.scores
    if len(now) != len(stored) or not np.array_equal(now[["fold", "row"]], stored[["fold", "row"]]):
        terminal.say("The scores differ: the folds hold other rows.")
        return False
    moved = ~np.isclose(now["score"], stored["score"], rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)
    flipped = int((now["prediction"].to_numpy() != stored["prediction"].to_numpy()).sum())
    if not moved.any() and not flipped:
        terminal.say(f"The scores are the same on all {counted(len(now), 'test row')}.")
        return True
    if not moved.any():
        terminal.say(
            f"The scores differ in the threshold alone, which changes {counted(flipped, 'prediction')}."
        )
        return False
    gap = np.nanmax(np.abs(now["score"].to_numpy() - stored["score"].to_numpy()))
    terminal.say(
        f"The scores differ on {int(moved.sum()):,} of {counted(len(now), 'test row')}, by up to {gap:.2g}; "
        f"{counted(flipped, 'prediction')} changed."
    )
    return False


def _causes(stored: Mapping[str, str], now: Mapping[str, str], words: Sequence[str]) -> list[str]:
    """What has changed between two runs, from their tags and parameters."""
    changed = [key for key in sorted(now) if key in stored and stored[key] != now[key]]
    causes = [
        f"{key.removeprefix('version.')} {stored[key]} is now {now[key]}"
        for key in changed
        if key.startswith("version.")
    ]
    if CODE in changed and not causes:  # that hash covers the versions too
        causes.append("qexp's code")
    causes += [
        f"your code or files for the {key.removesuffix('.code')}"
        for key in changed
        if key.endswith(".code") and key != CODE
    ]
    if "data_hash" in changed:
        causes.append("the data, or how qexp reads it" if CODE in changed else "the data")
    if words:
        causes.append("the settings that you gave")
    if not causes:
        return ["Data, code and libraries are unchanged. Hardware, or an unseeded model, gives other draws."]
    return [f"Changed since then: {'; '.join(causes)}."]
