"""Time qexp beside its peers, on one core and in float64, after checking that they agree."""

import os
import pkgutil
from argparse import ArgumentParser
from importlib import import_module

from scripts.bench import suites

_THREAD_COUNTS = ("QEXP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


def main() -> None:
    """Run the chosen suites and print their ranked table."""
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = ArgumentParser(prog="python -m scripts.bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(names)}; default: all")
    parser.add_argument("--cases", default="", metavar="TEXT", help="only cases whose name holds this")
    parser.add_argument("--peers", default="", metavar="TEXT", help="only peers whose name holds this")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(names):
        parser.error(f"no suite {', '.join(sorted(unknown))}; choose from {', '.join(names)}")

    # Libraries size their thread pools on import, and JAX does so by the cores it may use.
    os.environ.update(dict.fromkeys(_THREAD_COUNTS, "1"))
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    from scripts.bench.harness import measure, report

    results = []
    for name in arguments.suites or names:
        for case in import_module(f"{suites.__name__}.{name}").cases():
            if arguments.cases.lower() in case.name.lower():
                results.append(measure(case, peers=arguments.peers))
    report(results)


if __name__ == "__main__":
    main()
