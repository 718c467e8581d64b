"""`qexp rerun`."""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("reference", metavar="run", help="a run's id, the start of one, or latest")
    parser.add_argument(
        "words", nargs="*", metavar="KEY=VALUE", help="a secret, or what has moved, such as dataset.path=FILE"
    )
    parser.add_argument(
        "--config-dir", action="append", type=Path, default=[], metavar="DIR", help="where your code now is"
    )


def run(reference: str, words: list[str], config_dir: list[Path]) -> int:
    """Run a stored job again, and say whether the scores are the same."""
    from qexp.cli.rerunning import rerun

    return rerun(reference, words, config_dir)
