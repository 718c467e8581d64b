"""`qexp data`."""

from argparse import ArgumentParser
from pathlib import Path

from qexp.errors import UserError, require


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the arguments of `run`."""
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="only these; by default all, several hundred MB"
    )
    parser.add_argument("--status", dest="status_only", action="store_true", help="fetch nothing")


def run(names: list[str], status_only: bool) -> None:
    """Show which named data sets are present, and fetch the others."""
    from qexp import progress
    from qexp.cli import terminal
    from qexp.data.builtin import catalogue
    from qexp.environment import data_folder, offline

    def place(path: Path | None) -> str:
        return str(path or "").removeprefix(f"{data_folder().absolute()}/")

    missing = [name for name in catalogue.names() if not catalogue.status(name).present and not offline()]
    failures = []
    with progress.display(terminal.errors):
        for name in [] if status_only else names or missing:
            print(f"Fetching {catalogue.status(name).name} ...", flush=True)
            try:
                catalogue.fetch(name)
            except UserError as error:
                failures.append(f"{name}: {error}")
    statuses = [catalogue.status(name) for name in names or catalogue.names()]
    terminal.show_table(
        ["data set", "status", "what", "where"],
        [[s.name, "present" if s.present else "missing", s.description, place(s.where)] for s in statuses],
    )
    print(f"\nThe data folder is {data_folder()}.")
    if offline():
        print("QEXP_OFFLINE is set, so nothing is fetched.")
    require(not failures, "\n".join(failures))
