"""`qexp export`."""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("reference", metavar="run", help="a run's id, the start of one, or latest")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")


def run(reference: str, out: Path) -> None:
    """Write a run's detector to a folder, with its circuit as OpenQASM 3."""
    from qexp.cli.detectors import export_detector

    export_detector(reference, out)
