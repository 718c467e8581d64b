"""The files that are logged with a run."""

import json
from functools import lru_cache

from qexp.architectures import Blueprint
from qexp.detector.files import to_files
from qexp.errors import UserError
from qexp.evaluation.result import Result
from qexp.evaluation.summarise import summarise
from qexp.evaluation.summary import Summary
from qexp.reports.run_figures import figures
from qexp.tracking.outcome import DETECTOR, SUMMARY
from qexp.tracking.pyfunc import model_files

_MOST_DRAWN = 1000  # The time that Qiskit takes to draw grows with the square of the instructions.


def artifacts(result: Result, placement: str) -> tuple[Summary, dict[str, bytes]]:
    """The result's summary, and the content of each file."""
    files = {f"{name}.parquet": table.to_parquet(index=False) for name, table in result.tables().items()}
    if result.leaking:
        result.note("LEAKS: test rows shaped the model, so its scores are too high. No detector is saved.")
    if result.detector:
        try:
            files |= {
                f"{DETECTOR}/{name}": part
                for name, part in (to_files(result.detector) | model_files(result.detector)).items()
            }
        except UserError as error:
            result.detector = None
            result.note(str(error))
    for member in result.scorer.networks()[:1] if result.scorer else []:
        if isinstance(member.network, Blueprint):
            files["circuit.txt"] = _drawing(member.network)
    if plan := result.data.plan:
        shown = {"columns": plan.roles(), "classes": list(plan.classes)}
        files["plan.json"] = json.dumps(shown, indent=1, ensure_ascii=False).encode()
    summary = summarise(result)
    return summary, files | figures(summary, placement) | {SUMMARY: summary.model_dump_json().encode()}


@lru_cache(maxsize=64)
def _drawing(blueprint: Blueprint) -> bytes:
    start, left_out = blueprint.circuit.copy(), len(blueprint.circuit) - _MOST_DRAWN
    del start.data[_MOST_DRAWN:]
    ending = f"\n{left_out:,} more instructions follow." if left_out > 0 else ""
    return (start.draw("text", fold=120).single_string() + ending).encode()
