"""`qexp predict`."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from qexp.cli.commands import add_detector_and_data


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    add_detector_and_data(parser, "dataset.decimal=comma")
    parser.add_argument(
        "--out", type=Path, metavar="CSV", help="gets a row for each row or window; - is the screen"
    )
    parser.add_argument(
        "--events", type=Path, metavar="CSV", help="gets a row for each event, of the machine or of the data"
    )
    parser.add_argument("--plot", type=Path, metavar="HTML", help="gets a page with the score and the events")


def run(
    detector: str,
    words: list[str],
    out: Path | None,
    events: Path | None,
    plot: Path | None,
    imports: list[str],
) -> int:
    """Score new data with a run's detector or an exported one."""
    from qexp.cli.scoring.detectors import import_user_code
    from qexp.cli.scoring.predicting import predict

    import_user_code(imports)
    try:
        predict(detector, words, out=out, events=events, plot=plot)
    except KeyboardInterrupt:
        resumes = " The same command carries on from here." if "-" in words else ""
        print(f"qexp: stopped.{resumes}", file=sys.stderr)
        return 130
    return 0
