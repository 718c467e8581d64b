"""`qexp KEY=VALUE ...`: the quick checks, which come before any slow import."""

import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from qexp.cli.commands import Parser
from qexp.cli.composition import Composer
from qexp.cli.grid import expand


def run(words: Sequence[str]) -> int:
    """Run one job or a sweep, and return the exit status."""
    parser = Parser(prog="qexp", add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("--config-dir", "-cd", action="append", type=Path, default=[])
    parser.add_argument("--cfg", "-c", nargs="?", const="job", choices=["job"])
    options = parser.parse_intermixed_args(words)
    composer = Composer(options.config_dir)
    grid = expand(composer, options.overrides, sweep=options.multirun)
    if options.cfg:
        print(
            yaml.safe_dump_all([cell.settings for cell in grid.cells], sort_keys=False, allow_unicode=True),
            end="",
        )
        return 0
    sys.path += [
        str(folder.absolute()) for folder in (*options.config_dir, Path())
    ]  # for a user's `_target_`

    from qexp.cli.sweep import run_grid

    return run_grid(grid, composer)
