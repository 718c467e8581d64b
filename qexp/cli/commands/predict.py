"""`qexp predict`."""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("detector", help="an exported folder, a run's id, the start of one, or latest")
    parser.add_argument("file", type=Path, help="the rows, recordings or images to score")
    parser.add_argument(
        "options", nargs="*", metavar="KEY=VALUE", help="how to read the file, such as dataset.decimal=comma"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="CSV", help="gets one row for each row or window"
    )


def run(detector: str, file: Path, out: Path, options: list[str]) -> None:
    """Score a new file with a run's detector or an exported one."""
    from qexp.cli.detectors import score_file

    score_file(detector, file, out, options)
