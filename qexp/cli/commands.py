"""The subcommands and their arguments."""

import argparse
import shutil
import socket
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from qexp.errors import UserError, require, unknown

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


class Parser(argparse.ArgumentParser):
    """Reports a bad argument as any other mistake is reported."""

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See `{self.prog} --help`.")


def report(study: str | None, out: Path) -> None:
    """Write a sweep's findings, tables and figures to DIR/index.html."""
    from qexp.reports import write_report
    from qexp.tracking.store import Store

    store = Store()
    experiment = store.experiment(study)
    records = store.records(experiment)
    require(records, f"'{experiment.name}' has no finished run yet: run it first.")
    files = write_report(experiment.name, records, out, planned=store.planned(experiment))
    print(f"Wrote {files[0]} from {len(records):,} run{'s' * (len(records) > 1)} of '{experiment.name}'.")
    store.log_report(experiment, files, out)


def export(run: str, out: Path) -> None:
    """Write a run's detector to a folder, with its circuit as OpenQASM 3."""
    from qexp.cli.detectors import export_detector

    export_detector(run, out)


def predict(detector: str, file: Path, out: Path, options: list[str]) -> None:
    """Score a new file with a run's detector or an exported one."""
    from qexp.cli.detectors import score_file

    score_file(detector, file, out, options)


def ui(study: str | None, port: int) -> None:
    """Serve MLflow's pages on this machine."""
    from qexp.tracking.location import shown_uri
    from qexp.tracking.pages import runs_page
    from qexp.tracking.store import Store
    from qexp.tracking.ui import serve

    store, remote = Store(), shown_uri().startswith("http")
    server = shown_uri().replace(":***", "") if remote else f"http://127.0.0.1:{port}"
    page = runs_page(server, store.experiment(study).experiment_id)
    if remote:
        print(f"The store is a server. Open {page}")
        return
    require(0 < port < 65536, f"--port {port}: give one from 1 to 65535.")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}): give another with --port.") from None
    print(f"Open this in a few seconds; Ctrl-C stops the server.\n{page}", flush=True)
    serve(port)


def list_choices(group: str | None, config_dir: list[Path]) -> None:
    """Show the models, data sets, studies and other choices."""
    from qexp.cli.composition import Composer

    if group not in (None, *GROUPS):
        raise unknown("group", group, GROUPS)
    composer, width = Composer(config_dir), shutil.get_terminal_size((200, 0)).columns
    for name in [group] if group else GROUPS:
        print(f"{name}=")
        for option in composer.options(name):
            line = f"  {option:<20}{composer.description(name, option)}"
            print(textwrap.fill(line, width, subsequent_indent=" " * 22))


def data(names: list[str], status_only: bool) -> None:
    """Show which named data sets are present, and fetch the others."""
    from qexp import progress
    from qexp.cli import terminal
    from qexp.data import catalogue
    from qexp.environment import data_folder, offline

    def place(path: Path | None) -> str:
        return str(path or "").removeprefix(f"{data_folder().absolute()}/")

    missing = [status.name for status in catalogue.statuses() if not status.present and not offline()]
    failures = []
    with progress.display(terminal.errors):
        for name in [] if status_only else names or missing:
            print(f"Fetching {catalogue.status(name).name} ...", flush=True)
            try:
                catalogue.fetch(name)
            except UserError as error:
                failures.append(f"{name}: {error}")
    statuses = [catalogue.status(name) for name in names or catalogue.NAMES]
    terminal.show_table(
        ["data set", "status", "what", "where"],
        [[s.name, "present" if s.present else "missing", s.description, place(s.where)] for s in statuses],
    )
    print(
        f"\nThe data folder is {data_folder()}." + " QEXP_OFFLINE is set, so nothing is fetched." * offline()
    )
    require(not failures, "\n".join(failures))


COMMANDS: dict[str, Callable[..., None]] = {
    "report": report,
    "export": export,
    "predict": predict,
    "ui": ui,
    "list": list_choices,
    "data": data,
}


def subcommand_parser() -> Parser:
    """Parses a subcommand's words into its function's arguments."""
    parser = Parser(prog="qexp")
    group = parser.add_subparsers(dest="command")
    add = {
        name: group.add_parser(name, description=run.__doc__).add_argument for name, run in COMMANDS.items()
    }
    for name in "report", "ui":
        add[name]("study", nargs="?", help="a study or experiment; by default the one with the newest run")
    add["report"]("--out", type=Path, default=Path("report"), metavar="DIR", help="default: report")
    add["export"]("run", help="a run's id, the start of one, or latest")
    add["export"]("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add["predict"]("detector", help="an exported folder, a run's id, the start of one, or latest")
    add["predict"]("file", type=Path, help="the rows, recordings or images to score")
    add["predict"](
        "options", nargs="*", metavar="KEY=VALUE", help="how to read the file, such as dataset.decimal=comma"
    )
    add["predict"](
        "--out", type=Path, required=True, metavar="CSV", help="gets one row for each row or window"
    )
    add["ui"]("--port", type=int, default=5000, help="default: 5000")
    add["list"]("group", nargs="?", help=f"one of {', '.join(GROUPS)}")
    add["list"](
        "--config-dir", action="append", type=Path, default=[], metavar="DIR", help="include your own"
    )
    add["data"]("names", nargs="*", metavar="NAME", help="only these; by default all, several hundred MB")
    add["data"]("--status", dest="status_only", action="store_true", help="fetch nothing")
    return parser
