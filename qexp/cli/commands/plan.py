"""`qexp plan`."""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument(
        "file", metavar="FILE", help="a table or, with dataset=log or dataset=series, one of those"
    )
    parser.add_argument("words", nargs="*", metavar="KEY=VALUE", help="such as dataset.label=COLUMN")
    parser.add_argument(
        "--out", type=Path, metavar="DIR/dataset/NAME.yaml", help="write the plan as a data set of this name"
    )


def run(file: str, words: list[str], out: Path | None) -> None:
    """Show how a file is read, ask what is open, and save that as a data set."""
    from qexp.cli.plan_file import plan_file

    plan_file(file, words, out)
