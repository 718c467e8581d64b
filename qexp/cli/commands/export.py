"""`qexp export`."""

from argparse import ArgumentParser
from pathlib import Path

from qexp.cli.commands import add_imports


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("reference", metavar="run", help="a run's id, the start of one, or latest")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add_imports(parser)


def run(reference: str, out: Path, imports: list[str]) -> None:
    """Write a run's detector to a folder, with its circuit as OpenQASM 3."""
    from qexp.cli.scoring.detectors import export_detector, import_user_code

    import_user_code(imports)
    export_detector(reference, out)
