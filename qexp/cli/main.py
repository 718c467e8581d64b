"""The `qexp` command. Each subcommand imports its libraries only when it runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from qexp.cli.commands import COMMANDS, describe, run_command
from qexp.errors import OUT_OF_MEMORY, UserError, unknown
from qexp.escapes import visible

HELP = """\
Find out whether a small quantum model detects faults or anomalies in your data.

usage: qexp [-m] [KEY=VALUE ...] [OPTIONS]
       qexp COMMAND [--help]

Run an experiment:
  qexp                                    the default, on simulated bearings
  qexp model=qsvm_rqnn_v1 dataset=cwru    also: encoding= resampling= seed=
                                          preprocessing= optimizer= protocol=
                                          engine= noise=
  qexp dataset=table dataset.path=FILE dataset.label=COLUMN
  qexp -m model.timesteps=1,2,4,8         a sweep; run it again to resume
  qexp study=smoke hydra/launcher=joblib  a ready sweep, on all cores

Options:
  -m, --multirun      sweep over comma-separated values
  --config-dir DIR    add your own models, data sets and studies
  --cfg job           show every setting, and run nothing
  --dry-run           count the circuits and shots, and run nothing
  --hydra-help        Hydra's other flags, which all apply
  --version

Commands:
"""


def program() -> int:
    """The installed command."""
    # The libraries make millions of objects that live until the end. Searching those for cycles, as they
    # load and again at exit, would take a quarter of a run's time.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"qexp: {visible(str(error))}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"qexp: {OUT_OF_MEMORY}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("qexp: stopped. Finished jobs are kept; run a sweep again to resume it.", file=sys.stderr)
        return 130


def _dispatch(words: list[str]) -> int:
    if words and words[0] in COMMANDS:
        return run_command(words[0], words[1:])
    if {"-h", "--help"} & set(words) or words == ["help"]:
        print(HELP + "\n".join(f"  {name:<13}{describe(name)}" for name in COMMANDS))
    elif "--version" in words:
        from importlib.metadata import version

        print(f"qexp {version('qexp')}")
    elif words and words[0].isalpha():
        raise unknown("command", words[0], COMMANDS)
    else:
        from qexp.cli.application import run_application

        return run_application(words)
    return 0
