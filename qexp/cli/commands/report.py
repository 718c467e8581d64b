"""`qexp report`."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from qexp.errors import UserError, require
from qexp.wording import counted


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("study", nargs="?", help="a study or experiment; by default the last command's")
    parser.add_argument("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    parser.add_argument("--metric", metavar="NAME", help="the score to compare by, such as pr_auc")


def run(study: str | None, out: Path, metric: str | None = None) -> None:
    """Write a sweep's findings, tables and figures to DIR/index.html."""
    from qexp.reports import write_report
    from qexp.tracking.store import Store

    store = Store()
    experiment = store.experiment(study)
    records = store.records(experiment)
    require(records, f"'{experiment.name}' has no finished run yet: run it first.")
    files = write_report(experiment.name, records, out, planned=store.planned(experiment), metric=metric)
    print(f"Wrote {files[0]} from {counted(len(records), 'run')} of '{experiment.name}'.")
    try:
        store.log_report(experiment, files, out)
    except UserError as error:  # the report is written, and the store's copy is only a convenience
        print(f"The store keeps no copy of it. {str(error).splitlines()[0]}", file=sys.stderr)
