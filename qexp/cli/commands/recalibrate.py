"""`qexp recalibrate`."""

from argparse import ArgumentParser
from pathlib import Path

from qexp.cli.commands import add_detector_and_data


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    add_detector_and_data(parser, "threshold.false_alarm_rate=0.01")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def run(detector: str, words: list[str], out: Path, imports: list[str]) -> None:
    """Set a detector's threshold anew from recent healthy data."""
    from qexp.cli.scoring.detectors import import_user_code, recalibrate_detector

    import_user_code(imports)
    recalibrate_detector(detector, words, out)
