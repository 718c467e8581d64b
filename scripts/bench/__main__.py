"""Time qexp beside its peers or a stated floor, after checking that their numbers agree."""

import os
import pkgutil
import sys
import traceback
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import TYPE_CHECKING

from scripts.bench import suites

if TYPE_CHECKING:
    from scripts.bench.table import Row

ALL_CORES = {"monitoring", "commands", "extraction", "predict", "store", "study"}
ONLY_IF_NAMED = {"study"}
_THREAD_COUNTS = ("QEXP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


def main() -> int:
    """Run the chosen suites and print their ranked table. Returns 1 if a case failed."""
    from qexp.environment import data_folder
    from scripts.bench.table import Row, markdown, show

    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = ArgumentParser(prog="python -m scripts.bench", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(names)}; default: all but study"
    )
    parser.add_argument("--cases", default="", metavar="TEXT", help="only cases whose name holds this")
    parser.add_argument("--peers", default="", metavar="TEXT", help="only peers whose name holds this")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="also write the table here")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(names):
        parser.error(f"no suite {', '.join(sorted(unknown))}; choose from {', '.join(names)}")

    os.environ["QEXP_DATA"] = str(data_folder().absolute())  # each suite works in a scratch folder
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # and must not fill a real store
    worker, rows = import_module("scripts.bench.__main__").run_suite, []
    for name in arguments.suites or [name for name in names if name not in ONLY_IF_NAMED]:
        start = perf_counter()
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            try:
                rows += process.submit(worker, name, arguments.cases, arguments.peers).result()
            except Exception as error:
                traceback.print_exc()
                rows.append(Row.failure(name, "the whole suite", error))
        print(f"{name} took {perf_counter() - start:.0f} s\n", flush=True)
        if arguments.markdown:
            arguments.markdown.write_text(markdown(rows), encoding="utf-8")
    show(rows)
    return int(any(not row.lead for row in rows))


def run_suite(name: str, cases: str, peers: str) -> list["Row"]:
    """Measure a suite's cases. This needs a new process, as libraries size their thread pools on import."""
    if name not in ALL_CORES:
        os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
        if hasattr(os, "sched_setaffinity"):  # JAX goes by the cores that it may use
            os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    from scripts.bench.table import Row, amount

    suite, rows = import_module(f"{suites.__name__}.{name}"), []
    with TemporaryDirectory(prefix="qexp-bench-") as scratch, chdir(scratch):
        for case in (case for case in suite.cases() if cases.lower() in case.name.lower()):
            print(case.name, flush=True)
            try:
                figures = case.measure(peers)
            except Exception as error:
                traceback.print_exc()
                rows.append(Row.failure(name, case.name, error))
                continue
            for who, value in [*figures.peers.items(), (f"qexp  {figures.note}".strip(), figures.ours)]:
                print(f"  {amount(value, memory=case.memory):>12}  {who}", flush=True)
            if figures.peers:
                rows.append(Row.of(name, case, figures))
    return rows


if __name__ == "__main__":
    sys.exit(main())
