"""`qexp rerun`: a stored job again, and its scores beside the stored ones."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hydra.core.config_store import ConfigStore

from qexp.cli import terminal
from qexp.cli.api import FinishedRun, run_described
from qexp.cli.asking import answered
from qexp.cli.config.composition import Composer
from qexp.cli.config.jobs import Described, describe_cell
from qexp.cli.config.quoting import key_of
from qexp.cli.config.request import Request, read_request
from qexp.cli.config.secrets import ENVIRONMENT, MASK, concealed
from qexp.cli.config.settings import differences, dotted, escaped, mapped
from qexp.cli.running.planning import CONFIG_FOLDERS
from qexp.errors import require
from qexp.evaluation.scores.metrics import METRICS
from qexp.job import Job, Settings
from qexp.migration.jobs import choices_of_format_1, current_job, job_of_format_1
from qexp.tracking.latest import begin_command
from qexp.tracking.outcome import CODE
from qexp.tracking.store import Store
from qexp.wording import counted

RERUN_OF = "qexp.rerun_of"
# Another processor or library may add in another order. This is far below any difference that matters.
TOLERANCE = 1e-9

_STORED_JOB = "qexp_stored_job"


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
    composer, job = Composer(folders), store.job(run)
    summary = store.summary(run)
    two_classes = summary.task == "classification" and len(summary.classes) == 2
    if job:
        choices = _offer_to_hydra(current_job(job.model_dump(), two_classes=two_classes))
    else:
        choices = _offer_to_hydra(_rebuilt(params, composer, two_classes))
    experiment = store.experiment_of(run)

    def attempt(words: Sequence[str]) -> FinishedRun:
        for word in words:
            require(
                not composer.options(key_of(word)),
                f"A rerun keeps its {key_of(word)}: start a new run with `qexp {concealed(word)}`.",
            )
        request = read_request(words, folders=folders, config_name=_STORED_JOB)
        described = replace(_described(request, choices, params if job else {}), experiment=experiment)
        return run_described(request, described, [(RERUN_OF, run.info.run_id)])

    terminal.say(f"Running {run.info.run_id[:8]} again: {run.info.run_name}.")
    begin_command()
    try:
        again = answered(attempt, words)
    except RuntimeError as error:
        terminal.warn(f"qexp: {error}")
        return 1
    same = _compare(stored_scores, run.data.metrics, again)
    new = store.client.get_run(again.run_id).data
    if not same:
        terminal.say(*_causes(tags | params, new.tags | new.params, words))
    terminal.say(f"The new run is {again.run_id}.")
    return 0 if same else 1


def _offer_to_hydra(job: Settings) -> dict[str, str]:
    """Make the job's settings a primary configuration, to which Hydra applies words. Returns its choices."""

    def literal(place: object, value: Any) -> Any:
        return escaped(value) if isinstance(value, str) and ENVIRONMENT not in value else value

    settings = mapped(_numbered_keys(job), literal)
    choices = settings.pop("choices")
    ConfigStore.instance().store(_STORED_JOB, settings)
    return choices


def _described(request: Request, choices: dict[str, str], params: Mapping[str, str]) -> Described:
    """The stored job with the user's words. Where it has `params`, it keeps those that no word changes."""
    cell = replace(request.cell(request.words), choices=choices)
    # The places at which another text than the mask would be a secret.
    marked = mapped(cell.settings, lambda _, value: value.replace(MASK, "?") if MASK in str(value) else value)
    masked = {place for place, _, _ in differences(cell.settings, marked)}
    lacking = [place for place, _, _ in differences(marked, concealed(marked)) if place in masked]
    remedy = " ".join(f"{dotted(place)}=..." for place in lacking)
    require(not lacking, f"A run does not store its secrets: add {remedy} to the command.")
    described = describe_cell(cell, request)
    if not params:
        return described
    typed = tuple(f"{key_of(word)}." for word in request.words)
    shown = {key: value for key, value in described.shown.items() if f"{key}.".startswith(typed)}
    kept = {
        key: value
        for key, value in params.items()
        if key not in choices
        and not key.endswith((".code", ".environment"))
        and not f"{key}.".startswith(typed)
    }
    return replace(described, shown=kept | shown)


def _numbered_keys(node: Any) -> Any:
    """JSON has turned the keys of a mapping such as `class_weight: {0: 1, 1: 5}` into text."""
    if not isinstance(node, dict):
        return node
    return {int(key) if str(key).isdecimal() else key: _numbered_keys(value) for key, value in node.items()}


def _rebuilt(params: Mapping[str, str], composer: Composer, two_classes: bool) -> Settings:
    """The job of a run that stored none, from its parameters and today's files."""
    groups = [key for key in Job.model_fields if composer.options(key)]
    composed = composer.compose(choices_of_format_1(params, groups))
    settings, gone = job_of_format_1(params, composer.resolve(composed.settings), two_classes=two_classes)
    terminal.say("This run is from before qexp stored whole jobs, so its job is rebuilt from its parameters.")
    if gone:
        terminal.say(f"These settings no longer exist: {' '.join(gone)}.")
    return settings | {"choices": {key: name for key, name in composed.choices.items() if key in groups}}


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
    if any(key.endswith(".environment") for key in changed):
        causes.append("a variable of the environment")
    if "data_hash" in changed:
        causes.append("the data, or how qexp reads it" if CODE in changed else "the data")
    if words:
        causes.append("the settings that you gave")
    if not causes:
        return ["Data, code and libraries are unchanged. Hardware, or an unseeded model, gives other draws."]
    return [f"Changed since then: {'; '.join(causes)}."]
