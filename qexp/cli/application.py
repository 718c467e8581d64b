"""`qexp KEY=VALUE ...`: the Hydra application.

The words are checked and spelt for Hydra, which then runs as it does for any program. A single job is a call
of `Application`. A sweep goes through the plug-ins in `hydra_plugins/qexp_plugins`.
"""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack, chdir, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import HydraContext
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from qexp.cli.commands import Parser
from qexp.cli.config.composition import CONF, VERSION_BASE, configuration_error, plain_settings, short_errors
from qexp.cli.config.grid import expand
from qexp.cli.config.jobs import JobFailedError, describe_cell, objective_of
from qexp.cli.config.request import Cell, Request, read_request
from qexp.cli.config.secrets import find_secrets, masked, restored
from qexp.cli.parts.objects import make_importable
from qexp.errors import UserError, require

if TYPE_CHECKING:
    from qexp.cli.running.invocation import Invocation

_QUEUE_LAUNCHER = "hydra_plugins.qexp_plugins.launcher.QueueLauncher"
# A run's files are in the store, so Hydra makes no folder and no log unless a setting calls for one.
_NO_OUTPUT = [
    "hydra.run.dir=.",
    "hydra.output_subdir=null",
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
]


class Application:
    """Hydra's task function, which also holds what the plug-ins need of the command.

    Attributes:
        output: Whether Hydra gives each job a folder and a log, and calls its callbacks.
    """

    def __init__(self, request: Request, stack: ExitStack) -> None:
        self.request, self.directory = request, Path.cwd()
        self.output = _wants_output(request)
        self._stack = stack
        self._invocation: Invocation | None = None
        self._failure: UserError | None = None
        self._sweep: tuple[HydraContext, DictConfig] | None = None

    def __call__(self, config: DictConfig) -> float | None:
        """Run the one job that Hydra has composed, and return its validation score."""
        try:
            return self._run_job(config)
        except UserError as error:
            self._failure = error
            if HydraConfig.get().callbacks:  # Hydra tells them, and the user too, in a line of its own
                raise
            return None

    def invocation(self) -> "Invocation":
        """The command's jobs and their results. Made when first needed, as it loads slow libraries."""
        if self._invocation is None:
            from qexp.cli.launch.signals import interruptible
            from qexp.cli.running.invocation import Invocation

            check = self._stack.enter_context(interruptible())
            invocation = Invocation(self.request, check=check, job_config=self.job_config)
            self._invocation = self._stack.enter_context(invocation)
        return self._invocation

    def begin_sweep(self, context: HydraContext, config: DictConfig) -> None:
        """Take over the sweep's configuration from Hydra."""
        self._sweep = context, config
        if self.output:
            folder = Path(config.hydra.sweep.dir)
            folder.mkdir(parents=True, exist_ok=True)
            OmegaConf.save(config, folder / "multirun.yaml")
        self.request.composer.share_time_with(config)

    def job_config(self, cell: Cell) -> DictConfig:
        """Hydra's whole configuration for one job of the sweep."""
        assert self._sweep is not None
        context, sweep = self._sweep
        with short_errors():
            config = context.config_loader.load_sweep_config(sweep, self.request.hydra_words(cell))
            with open_dict(config):
                config.hydra.job.id, config.hydra.job.num = str(cell.number), cell.number
                folder = Path(config.hydra.sweep.dir, str(config.hydra.sweep.subdir))
                config.hydra.runtime.output_dir = str(folder.absolute())
        return config

    def conclude(self) -> int:
        """Say how the jobs went, and return the exit status."""
        if self._failure and not isinstance(self._failure, JobFailedError):
            raise self._failure
        return self._invocation.conclude() if self._invocation else 0

    def _run_job(self, config: DictConfig) -> float | None:
        typed, folder = self.request.only_cell(), Path.cwd()
        cell = replace(typed, settings=restored(plain_settings(config), find_secrets(typed.settings)))
        self.request.composer.share_time_with(config)
        with chdir(self.directory):  # the store and the data stay here, whatever hydra.job.chdir says
            described = describe_cell(cell, self.request.composer)  # before the slow imports
            from qexp.cli.launch.launching import tidy

            invocation = self.invocation()
            planned = invocation.plan_one(described)
            tidy()
            outcome, _ = invocation.run_here(planned, folder)
        return objective_of(outcome)


def run_application(words: Sequence[str]) -> int:
    """Run one job or a sweep, or show what a flag asks for, and return the exit status."""
    flags = parse_flags(words)
    if flags.shell_completion:
        request = read_request([], folders=flags.config_dir, config_name=flags.config_name)
        _start_hydra(lambda config: None, request, ["--shell-completion", *flags.overrides])
        return 0
    if not (flags.cfg or flags.info or flags.hydra_help or flags.dry_run):
        from qexp.tracking.latest import begin_command

        begin_command()
    request = read_request(
        flags.overrides, sweep=flags.multirun, folders=flags.config_dir, config_name=flags.config_name
    )
    if flags.cfg or flags.info or flags.hydra_help:
        _show(request, flags)
        return 0
    if flags.dry_run:
        from qexp.cli.running.quotes import dry_run

        dry_run(request)
        return 0
    with ExitStack() as stack:
        make_importable(request.composer.folders)
        application = Application(request, stack)
        with suppress(JobFailedError):
            _start_hydra(application, request, _running_words(application))
        return application.conclude()


def parse_flags(words: Sequence[str]) -> Namespace:
    """Hydra's flags, which may stand anywhere among the words. `--config-dir` may be given several times."""
    parser = Parser(prog="qexp", add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--run", "-r", action="store_true")
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp", action="append", type=Path, default=[])
    parser.add_argument("--config-name", "-cn", default="config")
    parser.add_argument("--cfg", "-c", nargs="?", const="job", choices=["job", "hydra", "all"])
    parser.add_argument("--package", "-p")
    parser.add_argument("--resolve", action="store_true")
    topics = ["all", "config", "defaults", "defaults-tree", "plugins", "searchpath"]
    parser.add_argument("--info", "-i", nargs="?", const="all", choices=topics)
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("--hydra-help", action="store_true")
    parser.add_argument("--shell-completion", "-sc", action="store_true")
    flags = parser.parse_intermixed_args(words)
    require(flags.cfg or not (flags.resolve or flags.package), "--resolve and --package need --cfg job.")
    require(not (flags.run and flags.multirun), "Give --run or --multirun, not both.")
    require(not (flags.cfg and flags.info), "Give --cfg or --info, not both.")
    return flags


def _start_hydra(task: Any, request: Request, words: Sequence[str]) -> None:
    main = hydra.main(str(CONF), request.composer.config_name, **VERSION_BASE)(task)
    given, sys.argv = sys.argv, ["qexp", *words]  # Hydra reads no other list
    try:
        # The variable has Hydra pass errors on, where it would print them and exit.
        with request.composer.search_path(), env_override({"HYDRA_FULL_ERROR": "1"}):
            main()
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise configuration_error(error) from None
    except SystemExit as stop:  # as after --hydra-help
        require(not stop.code, "Hydra has stopped, for the reason above.")
    finally:
        sys.argv = given


def _running_words(application: Application) -> list[str]:
    request = application.request
    words, choices = request.composer.hydra_words, request.first.choices
    if not application.output:
        words = [*words, *_NO_OUTPUT]
    if not request.sweep:
        require(
            not any("hydra.sweeper." in word or "hydra/sweeper" in word for word in words),
            "A sweeper and its settings need a sweep: add -m.",
        )
        if choices["hydra/launcher"] == "basic":
            return [*words, *request.hydra_words(request.only_cell())]
    require(
        choices["hydra/sweeper"] == "resume" or "grids" not in request.first.settings,
        f"hydra/sweeper={choices['hydra/sweeper']} does not know a study's `grids`: use another study.",
    )
    launcher = f"hydra.launcher._target_={_QUEUE_LAUNCHER}"
    return ["--multirun", *words, launcher, "hydra.mode=MULTIRUN", *request.sweep_words()]


def _wants_output(request: Request) -> bool:
    """Whether any setting differs from those under which Hydra's folder and log would go unused."""
    own: Any = OmegaConf.to_container(request.first.config.hydra)
    choices = request.first.choices
    return (
        not own["run"]["dir"].startswith("outputs/${now:")
        or not own["sweep"]["dir"].startswith("multirun/${now:")
        or own["sweep"]["subdir"] != "${hydra.job.num}"
        or own["output_subdir"] not in (".hydra", None)
        or any([own["callbacks"], own["verbose"], own["job"]["chdir"], own["job"]["env_set"]])
        or (choices.get("hydra/job_logging"), choices.get("hydra/hydra_logging")) != ("warnings", "plugins")
        or any("_logging." in word or "output_subdir=." in word for word in request.composer.hydra_words)
        or choices["hydra/sweeper"] != "resume"
        or "runtime.output_dir" in repr([request.first.settings, request.overrides])
    )


def _show(request: Request, flags: Namespace) -> None:
    words = request.composer.hydra_words
    if (
        request.sweep
        and flags.cfg == "job"
        and not flags.package
        and request.first.choices["hydra/sweeper"] == "resume"
    ):
        _show_sweep(request, resolve=flags.resolve)
        return
    if request.sweep:  # Hydra shows one configuration: that of the sweep, without what it sweeps over
        request = replace(request, overrides=[each for each in request.overrides if each.sweep is None])
        words = [*words, *request.sweep_words()]
    else:
        words = [*words, *request.hydra_words(request.only_cell())]
    shown = {"--cfg": flags.cfg, "--package": flags.package, "--info": flags.info}
    words += [f"{flag}={value}" for flag, value in shown.items() if value]
    words += [
        flag for flag, on in {"--resolve": flags.resolve, "--hydra-help": flags.hydra_help}.items() if on
    ]
    _start_hydra(lambda config: None, request, words)


def _show_sweep(request: Request, *, resolve: bool) -> None:
    """The settings of each job, as one YAML document each."""
    HydraConfig.instance().set_config(request.first.config)
    params = request.first.config.hydra.sweeper.params
    for cell in expand(request, params).cells:
        settings = {key: value for key, value in cell.settings.items() if key != "grids"}
        if resolve:
            settings = request.composer.resolve(settings)
        shown = masked(settings, find_secrets(settings))
        print(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, explicit_start=True), end="")
