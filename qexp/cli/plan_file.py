"""From the words of `qexp plan` to a Hydra config that declares a file's plan."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from qexp import progress
from qexp.atomic import atomic_output
from qexp.cli import terminal
from qexp.cli.asking import answered, keeping
from qexp.cli.config.composition import CONF
from qexp.cli.config.jobs import with_secrets
from qexp.cli.config.quoting import key_of
from qexp.cli.config.secrets import MASK, Secrets
from qexp.cli.config.settings import Place, escaped, mapped
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job, plan_words
from qexp.data.dataset import Dataset
from qexp.data.overview import describe
from qexp.data.plan import BY_PATH
from qexp.data.tabular.names import some
from qexp.errors import UserError, require
from qexp.evaluation.audit import open_questions
from qexp.grouping import grouped
from qexp.job import Job, Settings
from qexp.questions import OpenQuestions

_MARK = "# Written by qexp plan."
_GLOBAL = "# @package _global_"


def plan_file(path: str, words: Sequence[str], out: Path | None) -> None:
    """Show the plan, get every open question answered, and write the result to `out` if that is given."""
    for word in words:
        key = key_of(word)
        require(key != "dataset.path", "qexp plan takes the file as its first word. Leave out dataset.path.")
        require(key.partition(".")[0] == "dataset", f"A plan holds for every model, so leave out {key}.")
    if out is not None:
        _check_place(out)
    kind = [] if "dataset" in map(key_of, words) else ["dataset=table"]
    job, secrets, data = answered(_settled, [*kind, f"dataset.path={path}", *words])
    if out is None:
        terminal.say("Nothing is open. To keep this plan, add --out lab/dataset/NAME.yaml.")
        return
    try:
        with atomic_output(out) as draft:
            draft.write_text(_config(job, secrets, data), encoding="utf-8")
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
    use = shlex.join(["qexp", "--config-dir", str(out.parent.parent), f"dataset={out.stem}"])
    terminal.say(f"Wrote {out}. Use it with: {use}")


def _check_place(out: Path) -> None:
    require(
        out.suffix == ".yaml" and out.parent.name == "dataset",
        f"Hydra would not find {out}. Give a path such as --out lab/dataset/{out.stem}.yaml.",
    )
    require(
        not (CONF / "dataset" / out.name).exists(),
        f"qexp has a data set called '{out.stem}' already. Choose another name in --out.",
    )
    require(
        not out.exists() or (out.is_file() and _MARK.encode() in out.read_bytes()[:200]),
        f"{out} was not written by qexp plan, so it is not replaced. Choose another --out.",
    )


def _settled(words: list[str]) -> tuple[Job, Secrets, Dataset]:
    """The job and its data, once neither a classifier nor an anomaly model would ask anything."""
    planned = plan_words(words)
    job = with_secrets(planned.job, planned.secrets)
    with progress.display(terminal.errors):
        data = load_data(job)
    terminal.say(f"Data: {job.dataset['path']}", *(f"  {line}" for line in describe(data)))
    labelled = data.y is not None and data.y.any()
    asked = [
        each for anomaly in (True, False)[: 1 + labelled] for each in open_questions(data, anomaly=anomaly)
    ]
    # A classifier's figures replace an anomaly model's for the same question.
    if questions := {question.answers: question for question in asked}:
        raise OpenQuestions(keeping(each, {"dataset": job.dataset}) for each in questions.values())
    return job, planned.secrets, data


def _config(job: Job, secrets: Secrets, data: Dataset) -> str:
    def written(place: Place, value: Any) -> Any:
        if place in secrets:  # a variable stays a reference, and a secret is left for the command line
            return "???" if MASK in str(secrets[place][1]) else secrets[place][1]
        return escaped(value) if isinstance(value, str) else value

    kind = job.choices["dataset"]
    defaults = compose_job(f"dataset={kind}", "dataset.path=.").dataset | {"path": None}
    settings = {key: value for key, value in _with_proposals(job, data).items() if value != defaults.get(key)}
    settings = mapped(settings, written, ("dataset",))
    lines = [_MARK]
    if data.plan is not None:
        roles = grouped(data.plan.roles().items(), lambda each: each[1])
        lines += [f"#   {role}: {some((name for name, _ in own), 12)}" for role, own in roles.items()]
    if (CONF / "dataset" / f"{kind}.yaml").read_text("utf-8").startswith(_GLOBAL):
        lines, settings = [_GLOBAL, *lines], {"dataset": settings}
    body = yaml.safe_dump({"defaults": [kind, "_self_"], **settings}, allow_unicode=True, sort_keys=False)
    return "\n".join([*lines, body])


def _with_proposals(job: Job, data: Dataset) -> Settings:
    """The settings with the proposals declared, so that they hold when the file grows.

    A declared column needs a value in every row, so each is taken only if it gives the same rows.
    """
    settings = job.dataset
    for key, value in _proposals(settings, data).items():
        with suppress(UserError):
            declared = settings | {key: value}
            if load_data(job.model_copy(update={"dataset": declared})).digest == data.digest:
                settings = declared
    return settings


def _proposals(settings: Settings, data: Dataset) -> Settings:
    plan, found = data.plan, Settings()
    if plan is None:
        return found
    if settings["time"] is None and len(plan.clock) == 1:
        found["time"] = plan.clock[0]
    if settings["group"] is None and plan.machine in data.keys and plan.machine not in BY_PATH.values():
        found["group"] = plan.machine
    if plan.classes and not any(settings[key] for key in ("positive", "negative", "normal")):
        found["negative" if len(plan.classes) == 2 else "normal"] = plan.classes[0]
    return found
