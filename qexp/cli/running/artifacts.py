"""The files that are logged with a run."""

import json
from functools import lru_cache

from qexp.architectures import Blueprint
from qexp.cli.config.secrets import SHORTEST_UNMISTAKABLE, Secrets, recognised, redact
from qexp.cli.config.settings import mapped
from qexp.detector.detector import Detector
from qexp.detector.files import to_files
from qexp.errors import UserError, require
from qexp.evaluation.result import Result
from qexp.evaluation.summarise import summarise
from qexp.evaluation.summary import Summary
from qexp.reports.run_figures import figures
from qexp.tracking.outcome import DETECTOR, SUMMARY
from qexp.tracking.pyfunc import model_files

_MOST_DRAWN = 1000  # The time that Qiskit takes to draw grows with the square of the instructions.


def artifacts(result: Result, placement: str, secrets: Secrets) -> tuple[Summary, dict[str, bytes]]:
    """The result's summary, and the content of each file. None of them holds one of the job's secrets."""
    stand_ins = {repr(real): shown for real, shown in secrets.values()}
    result.choices = mapped(result.choices, lambda _, value: stand_ins.get(repr(value), value))
    files = {f"{name}.parquet": table.to_parquet(index=False) for name, table in result.tables().items()}
    if result.leaking:
        result.note("LEAKS: test rows shaped the model, so its scores are too high. No detector is saved.")
    if result.detector:
        try:
            files |= _detector_files(result.detector, secrets)
        except UserError as error:
            result.detector = None
            result.note(str(error))
    for member in result.scorer.networks()[:1] if result.scorer else []:
        if isinstance(member.network, Blueprint):
            files["circuit.txt"] = _drawing(member.network)
    if plan := result.data.plan:
        shown = {"columns": plan.roles(), "classes": list(plan.classes)}
        files["plan.json"] = json.dumps(shown, indent=1, ensure_ascii=False).encode()
    result.notes = [redact(note, secrets) for note in result.notes]
    summary = summarise(result)
    return summary, files | figures(summary, placement) | {SUMMARY: summary.model_dump_json().encode()}


def _detector_files(detector: Detector, secrets: Secrets) -> dict[str, bytes]:
    files = to_files(detector) | model_files(detector)
    tokens = [
        json.dumps(text)[1:-1].encode() for text in recognised(secrets) if len(text) >= SHORTEST_UNMISTAKABLE
    ]
    require(
        not any(token in content for token in tokens for content in files.values()),
        "No detector is saved, since it would hold a token or a password. Let your class read that from the "
        "environment when it needs it.",
    )
    return {f"{DETECTOR}/{name}": content for name, content in files.items()}


@lru_cache(maxsize=64)
def _drawing(blueprint: Blueprint) -> bytes:
    start, left_out = blueprint.circuit.copy(), len(blueprint.circuit) - _MOST_DRAWN
    del start.data[_MOST_DRAWN:]
    ending = f"\n{left_out:,} more instructions follow." if left_out > 0 else ""
    return (start.draw("text", fold=120).single_string() + ending).encode()
