"""From the words of `qexp diagnose` to its page."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from qexp import progress
from qexp.atomic import atomic
from qexp.cli import terminal
from qexp.cli.asking import answered, keeping
from qexp.cli.config.jobs import with_secrets
from qexp.cli.config.quoting import key_of
from qexp.cli.parts.building import build_experiment
from qexp.cli.running.connections import unconnected
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import plan_words
from qexp.diagnostics.engineered import PROTOCOL
from qexp.diagnostics.page import sections
from qexp.diagnostics.review import Review, review
from qexp.errors import UserError, require
from qexp.evaluation.audit import open_questions
from qexp.job import Job
from qexp.questions import OpenQuestions
from qexp.reports.page import write_page
from qexp.wording import counted

_KIND, _TABLE = "diagnosis", "engineered_labels.csv"
_FOOTNOTE = "Intervals are of 95 %. Everything here is simulated, and no run was logged."


def diagnose_job(words: Sequence[str], folders: Sequence[Path], out: Path, *, samples: int) -> None:
    """Review the job's model, then print and write the findings."""
    _check_folder(out)
    title, job, found = answered(lambda given: _reviewed(given, folders, out, samples), list(words))
    summary = found.model.summary
    facts = [counted(summary.rows, "row"), counted(len(summary.choices), "test fold")]
    if found.trainability is not None:
        facts.insert(0, counted(found.trainability.qubits, "qubit"))
    if summary.leaking:
        facts.append("leaking: test rows influenced the fits")
    parts = sections(found, _control(found, job, words, folders, out / _TABLE))
    footnote = " ".join([*found.notes, _FOOTNOTE])
    try:
        earlier = _linked_files(out)
        page, *files = write_page(title, facts, parts, out, kind=_KIND, footnote=footnote)
        for file in earlier.difference(files):  # They would pass for figures of this model.
            file.unlink()
        if found.engineered is not None:
            with atomic(out / _TABLE) as draft:
                found.engineered.table.to_csv(draft, index=False)
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from None
    terminal.say(f"{title}: {', '.join(facts)}", *found.notes)
    for finding in (finding for part in parts for finding in part.findings):
        answer, *evidence = finding.sentences
        terminal.say("", finding.subject, answer, *(f"- {sentence}" for sentence in evidence))
    terminal.say("", f"Wrote {page}.")


def _check_folder(out: Path) -> None:
    """Only an earlier diagnosis may be written over."""
    require(not out.is_file(), f"--out {out} is a file: give a folder.")
    page = out / "index.html"
    if page.is_file() and f"· qexp {_KIND}</title>".encode() in page.read_bytes():
        return
    for name in "index.html", "figures", "tables", _TABLE:
        require(
            not (out / name).exists(),
            f"{out / name} is no part of a diagnosis, and would be replaced: choose another --out.",
        )


def _linked_files(out: Path) -> set[Path]:
    """The figures and tables of an earlier diagnosis, without any that the user has added."""
    page = (out / "index.html").read_text("utf-8") if (out / "index.html").is_file() else ""
    files = [*out.glob("figures/*"), *out.glob("tables/*")]
    return {file for file in files if f'href="{file.relative_to(out).as_posix()}"' in page}


def _reviewed(
    words: Sequence[str], folders: Sequence[Path], out: Path, samples: int
) -> tuple[str, Job, Review]:
    """The job's name, the job, and what was measured."""
    planned = plan_words(words, folders)
    job = with_secrets(planned.job, planned.secrets)
    require(
        Path(str(job.dataset.get("path"))).resolve() != (out / _TABLE).resolve(),
        f"The diagnosis would replace {out / _TABLE}, which is its own data: choose another --out.",
    )
    experiment = build_experiment(unconnected(job))
    with progress.display(terminal.errors), threadpool_limits(1):
        data = load_data(job)
        if questions := open_questions(data, anomaly=experiment.model.task == "anomaly"):
            raise OpenQuestions(keeping(question, {"dataset": job.dataset}) for question in questions)
        return planned.outcome.name, job, review(experiment, data, samples=samples)


def _control(
    found: Review, job: Job, words: Sequence[str], folders: Sequence[Path], table: Path
) -> list[str]:
    """How to run the engineered labels as a positive control."""
    if found.engineered is None:
        return []
    if not found.engineered.refitted:
        return [f"The labels are in {table}. This model is no classifier, so an SVM used its kernel."]
    command = ["qexp", *(word for folder in folders for word in ("--config-dir", str(folder)))]
    command += [word for word in words if key_of(word).partition(".")[0] in ("model", "control", "seed")]
    if job.model.get("random_state") is None:
        command.append(f"++model.random_state={job.seed}")
    command += ["dataset=table", f"dataset.path={table}", "dataset.label=label", "dataset.time=none"]
    command += ["preprocessing=none", "preprocessing.scaler=none", "threshold.fail_safe=false"]
    command += [f"protocol.folds={PROTOCOL.folds}", f"protocol.validation_folds={PROTOCOL.validation_folds}"]
    return [f"To run these labels, which are a positive control if it wins on them: {shlex.join(command)}"]
