"""The flags of a run, which are Hydra's and a few more."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from qexp.errors import UserError, require


class Parser(ArgumentParser):
    """Reports a bad argument as any other mistake is reported."""

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def parse_flags(words: Sequence[str]) -> Namespace:
    """Hydra's flags, which may stand anywhere among the words. `--config-dir` may be given several times."""
    flags = flag_parser().parse_intermixed_args(words)
    require(flags.cfg or not (flags.resolve or flags.package), "--resolve and --package need --cfg job.")
    require(not (flags.run and flags.multirun), "Give --run or --multirun, not both.")
    require(not (flags.cfg and flags.info), "Give --cfg or --info, not both.")
    return flags


def flag_parser() -> ArgumentParser:
    """The parser, from which Hydra also writes its help."""
    parser = Parser(prog="qexp", add_help=False, allow_abbrev=False)
    add = parser.add_argument
    add("overrides", nargs="*", help="KEY=VALUE words")
    add("--multirun", "-m", action="store_true", help="sweep over comma-separated values")
    add("--run", "-r", action="store_true", help="run one job")
    folder = "--config-dir", "-cd", "--config-path", "-cp"
    add(*folder, action="append", type=Path, default=[], help="add a folder of your own files")
    add("--config-name", "-cn", default="config", help="the primary file")
    add("--cfg", "-c", nargs="?", const="job", choices=["job", "hydra", "all"], help="show the settings")
    add("--package", "-p", help="with --cfg, show only this section")
    add("--resolve", action="store_true", help="with --cfg, fill in each interpolation")
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    add("--info", "-i", nargs="?", const="all", choices=topics, help=f"show one of {', '.join(topics)}")
    add("--dry-run", action="store_true", help="count the circuits and shots")
    add("--hydra-help", action="store_true", help="show this")
    add("--shell-completion", "-sc", action="store_true", help='as in eval "$(qexp -sc install=bash)"')
    return parser
