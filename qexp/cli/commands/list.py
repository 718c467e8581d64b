"""`qexp list`."""

import shutil
import textwrap
from argparse import ArgumentParser
from pathlib import Path

from qexp.errors import unknown
from qexp.escapes import visible

GROUPS = (
    "model",
    "dataset",
    "preprocessing",
    "resampling",
    "encoding",
    "optimizer",
    "protocol",
    "engine",
    "noise",
    "study",
)


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument("group", nargs="?", help=f"one of {', '.join(GROUPS)}")
    parser.add_argument(
        "--config-dir", action="append", type=Path, default=[], metavar="DIR", help="include your own"
    )


def run(group: str | None, config_dir: list[Path]) -> None:
    """Show the models, data sets, studies and other choices."""
    from qexp.cli.config.composition import Composer

    if group not in (None, *GROUPS):
        raise unknown("group", group, GROUPS)
    composer, width = Composer(config_dir), shutil.get_terminal_size((200, 0)).columns
    for name in [group] if group else GROUPS:
        print(f"{name}=")
        for option in composer.options(name):
            line = f"  {option:<20}{composer.description(name, option)}"
            print(textwrap.fill(visible(line), width, subsequent_indent=" " * 22))
