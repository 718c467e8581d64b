"""From the words of `qexp diagnose` to its page."""

from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from qexp import progress
from qexp.cli import terminal
from qexp.cli.parts.building import build_experiment
from qexp.cli.running.connections import unconnected
from qexp.cli.running.execution import load_data
from qexp.cli.running.planning import compose_job
from qexp.diagnostics.diagnosis import MOST_ROWS, diagnose
from qexp.diagnostics.page import sections
from qexp.errors import UserError, require
from qexp.evaluation.training.folds import SYNTHETIC
from qexp.reports.page import write_page
from qexp.wording import counted

_FOOTNOTE = (
    "All of this is measured on the exact simulator, without noise, and says nothing yet of accuracy: "
    "a run measures that."
)


def diagnose_job(words: Sequence[str], folders: Sequence[Path], out: Path, *, samples: int) -> None:
    """Measure the job's model on its first fold's training rows, then print and write the findings."""
    job = compose_job(*words, folders=folders)
    experiment = build_experiment(unconnected(job))
    require(
        not experiment.noise.points() and experiment.engine.exact,
        "qexp diagnose measures exact states, so noise, shots and devices do not apply: leave them out.",
    )
    require(not out.is_file(), f"--out {out} is a file: give a folder.")
    with progress.display(terminal.errors), threadpool_limits(1):
        candidate, train = experiment.first_training_rows(load_data(job))
        real = train.take(train.numbers != SYNTHETIC)
        found = diagnose(
            candidate.estimator, real.view.components, real.labels, samples=samples, seed=job.seed
        )

    title = f"{job.choices['model']} on {job.choices['dataset']}"
    facts = [counted(found.qubits, "qubit"), counted(min(len(real.labels), MOST_ROWS), "training row")]
    if candidate.settings:
        tried = " ".join(f"{name}={value}" for name, value in candidate.settings.items())
        facts.append(f"the first candidate ({tried})")
    parts = sections(found)
    try:
        page = write_page(title, facts, parts, out, kind="diagnosis", footnote=_FOOTNOTE)[0]
    except OSError as error:
        raise UserError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from None
    terminal.say(f"{title}: {', '.join(facts)}")
    for finding in (finding for part in parts for finding in part.findings):
        terminal.say("", finding.subject, *(f"- {sentence}" for sentence in finding.sentences))
    terminal.say("", f"Wrote {page}.")
