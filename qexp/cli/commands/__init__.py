"""The subcommands: each module here is the command of its name.

A module has `add_arguments(parser)` and `run(**arguments)`, whose docstring is its help. It imports slow
libraries only inside `run`, so that `qexp --help` loads none of them.
"""

import argparse
import pkgutil
from collections.abc import Sequence
from importlib import import_module

from qexp.cli.flags import Parser

COMMANDS = [module.name for module in pkgutil.iter_modules(__path__)]


def add_detector_and_data(parser: argparse.ArgumentParser, example: str) -> None:
    """Declare the arguments of a command that gives new data to a saved detector."""
    add_imports(parser)
    parser.add_argument("detector", help="an exported folder, a run's id, the start of one, or latest")
    parser.add_argument(
        "words",
        nargs="+",
        metavar="PATH",
        help=f"files, folders or patterns, or - for standard input; then any settings, such as {example}",
    )


def add_imports(parser: argparse.ArgumentParser) -> None:
    """Declare `--import`, for a command that opens a detector."""
    parser.add_argument(
        "--import",
        dest="imports",
        action="append",
        default=[],
        metavar="FILE.py",
        help="your own file or module that defines a class which the detector holds; may be repeated",
    )


def describe(name: str) -> str:
    """A command's one line of help."""
    return import_module(f"{__name__}.{name}").run.__doc__.splitlines()[0]


def run_command(name: str, words: Sequence[str]) -> int:
    """Parse the command's words, run it, and return its exit status."""
    module = import_module(f"{__name__}.{name}")
    parser = Parser(prog=f"qexp {name}", description=describe(name))
    module.add_arguments(parser)
    return module.run(**vars(parser.parse_intermixed_args(words))) or 0
