"""`qexp diagnose`."""

from argparse import ArgumentParser
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument(
        "words", nargs="*", metavar="KEY=VALUE", help="as for a run, such as model=qnn dataset=cwru"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("diagnosis"), metavar="DIR", help="default: diagnosis"
    )
    parser.add_argument(
        "--samples", type=int, default=200, metavar="N", help="of random weights; default: 200"
    )
    parser.add_argument(
        "--config-dir",
        action="append",
        type=Path,
        default=[],
        metavar="DIR",
        help="a folder with models of your own",
    )


def run(words: list[str], out: Path, samples: int, config_dir: list[Path]) -> None:
    """Say whether a model trains, can be imitated, can win, and what it costs, in DIR/index.html."""
    from qexp.cli.diagnosing import diagnose_job

    diagnose_job(words, config_dir, out, samples=samples)
