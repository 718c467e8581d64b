"""`qexp report`."""

from argparse import ArgumentParser
from pathlib import Path

from qexp.errors import require


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument(
        "study", nargs="?", help="a study or experiment; by default the one with the newest run"
    )
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")


def run(study: str | None, out: Path) -> None:
    """Write a sweep's findings, tables and figures to DIR/index.html."""
    from qexp.reports import write_report
    from qexp.tracking.store import Store

    store = Store()
    experiment = store.experiment(study)
    records = store.records(experiment)
    require(records, f"'{experiment.name}' has no finished run yet: run it first.")
    files = write_report(experiment.name, records, out, planned=store.planned(experiment))
    print(f"Wrote {files[0]} from {len(records):,} run{'s' * (len(records) > 1)} of '{experiment.name}'.")
    store.log_report(experiment, files, out)
