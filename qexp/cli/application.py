"""`qexp KEY=VALUE ...`: one job or a sweep, or what one of Hydra's flags asks for.

The jobs are composed, checked and planned first. Hydra then runs them as it does for any program, with its
folders, logs and callbacks. A sweep goes through the plug-ins in `hydra_plugins/qexp_plugins`.
"""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from omegaconf import OmegaConf

from qexp.cli.asking import answered
from qexp.cli.config.composition import short_errors
from qexp.cli.config.grid import expand
from qexp.cli.config.jobs import filled_in
from qexp.cli.config.quoting import key_of, parsed, spell, unswept
from qexp.cli.config.request import Request, read_request
from qexp.cli.config.secrets import concealed
from qexp.cli.config.settings import escaped, value_at
from qexp.cli.flags import flag_parser, parse_flags
from qexp.cli.launch.signals import interruptible
from qexp.errors import require
from qexp.tracking.latest import begin_command

_SWEEPER = "hydra.sweeper", "hydra/sweeper"
_QUEUE_LAUNCHER = "hydra_plugins.qexp_plugins.launcher.QueueLauncher"


def run_application(words: Sequence[str]) -> int:
    """Do what the command line asks, and return the exit status."""
    flags = parse_flags(words)

    def read(words: Sequence[str]) -> Request:
        return read_request(
            words, sweep=flags.multirun, folders=flags.config_dir, config_name=flags.config_name
        )

    if flags.shell_completion:
        with short_errors(ValueError):
            read([]).composer.hydra.shell_completion(flags.config_name, flags.overrides)
    elif flags.hydra_help:
        read([]).composer.hydra.hydra_help(flags.config_name, flag_parser(), Namespace(overrides=[]))
    elif flags.info:
        request = read(flags.overrides)
        shown = unswept(_starting_words(request))
        with short_errors():
            request.composer.hydra.show_info(flags.info, flags.config_name, shown)
    elif flags.cfg:
        _show_settings(read(flags.overrides), flags)
    elif flags.dry_run:
        from qexp.cli.running.quotes import dry_run

        answered(lambda words: dry_run(read(words)), flags.overrides)
    else:
        begin_command()
        return answered(lambda words: _run(read(words)), flags.overrides)
    return 0


def _run(request: Request) -> int:
    _require_usable_sweeper(request)
    # Before the slow imports, so that a mistyped word is refused at once.
    grids = expand(request) if request.sweeper == "resume" or not request.sweep else None
    from qexp.cli.launch.launching import Launch, tidy
    from qexp.cli.running.execution import JobFailedError, hydra_task
    from qexp.cli.running.invocation import Invocation

    with interruptible() as check, Invocation(request, check=check) as invocation:
        jobs = invocation.plan(grids) if grids else []
        if not grids:
            invocation.ask_first()
        tidy()
        hydra, name = request.composer.hydra, request.composer.config_name
        with suppress(JobFailedError), short_errors():
            if request.sweep or request.launcher != "basic":
                words = [*_starting_words(request), "hydra.mode=MULTIRUN"]
                words.append(f"hydra.launcher._target_={_QUEUE_LAUNCHER}")
                hydra.multirun(name, Launch(invocation, words, jobs), words, request.wants_output)
            elif request.wants_output:
                task = hydra_task(lambda folder: invocation.run_here(jobs[0], folder)[0])
                hydra.run(name, task, _words_of_one_job(request))
            else:
                invocation.run_here(jobs[0])
        return invocation.conclude()


def _words_of_one_job(request: Request) -> list[str]:
    """Those that Hydra runs it with. The folder is fixed, since `${now:...}` will have moved on."""
    cell = request.cell(request.words)
    folder = request.hydra_config(cell).hydra.runtime.output_dir
    words = request.composer.overrides(request.public_words(cell.words, cell.settings))
    return [*words, f"hydra.run.dir={spell(escaped(folder))}"]


def _starting_words(request: Request) -> list[str]:
    """Those that Hydra starts a sweep with.

    Hydra first composes them with the default choice of each swept group, which may lack a key that the swept
    choices have. So each value is forced in. An unknown key is refused as each job is composed.
    """
    words = []
    for word in request.words:
        if parsed(word).is_sweep_override() or request.composer.picks_choice(word):
            words.append(word)
        elif not parsed(word).is_delete():
            words.append("++" + word.lstrip("+"))
    single = unswept(words)
    settings = request.composer.compose([*request.hydra_words, *single]).settings
    return request.composer.overrides(request.public_words(words, settings))


def _require_usable_sweeper(request: Request) -> None:
    require(
        request.sweep or not any(key_of(word).startswith(_SWEEPER) for word in request.hydra_words),
        "A sweeper and its settings need a sweep: add -m.",
    )
    require(
        request.sweeper == "resume" or "grids" not in request.first.settings,
        f"hydra/sweeper={request.sweeper} does not know a study's `grids`: use another study.",
    )
    if request.sweeper == "optuna" and request.first.config.hydra.sweeper.storage:
        require(
            not version("optuna").startswith("2."),
            "Hydra's sweeper needs Optuna 2, whose storage fails with the SQLAlchemy 2 that MLflow uses.\n"
            "Leave out hydra.sweeper.storage. With hydra.sweeper.sampler.seed set, the same command resumes.",
        )


def _show_settings(request: Request, flags: Namespace) -> None:
    """Those of each job, as one YAML document each. Hydra's own `--cfg` would show secrets, and no sweep."""
    each_job = request.sweep and request.sweeper == "resume" and flags.cfg == "job"
    single = unswept(request.words)
    cells = [request.cell(single)] if request.sweep and request.sweeper != "resume" else expand(request).cells
    for cell in cells if each_job else cells[:1]:
        shown: Any = {key: value for key, value in cell.settings.items() if key != "grids"}
        if flags.cfg != "job" or "${hydra:" in repr(shown):
            HydraConfig.instance().set_config(config := request.hydra_config(cell))
            shown = {"hydra": OmegaConf.to_container(config.hydra, enum_to_str=True)} | shown
        shown = filled_in(shown, request.composer) if flags.resolve else concealed(shown)
        wanted = [key for key in shown if flags.cfg == "all" or (key == "hydra") == (flags.cfg == "hydra")]
        shown = {key: shown[key] for key in wanted}
        if flags.package not in (None, "_global_"):
            shown = value_at(shown, flags.package)
            require(shown is not None, f"--package {flags.package}: `--cfg {flags.cfg}` has no such section.")
        text = yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, explicit_start=each_job)
        print(text.removesuffix("...\n"), end="")
