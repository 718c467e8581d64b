"""Has Hydra compose the settings that a job's words describe, and says what to do if it cannot."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import RangeSweep
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from hydra_plugins.qexp_plugins import FOLDERS_VARIABLE
from qexp.cli.config.quoting import is_hydras, key_of, parsed, spell, split_word
from qexp.cli.config.secrets import concealed
from qexp.cli.config.settings import is_search, last_searches, leaves, unknown_key, value_at
from qexp.errors import UserError, require, unknown
from qexp.job import Settings

_PACKAGE = Path(__file__).parents[2]
# A wheel has the folder inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

# Hydra 1.3 warns without this argument, and later versions warn with it.
VERSION_BASE: dict[str, Any] = {"version_base": "1.3"} if hydra.__version__.startswith("1.3.") else {}

MOST_JOBS = 100_000
_EXTRAS = {"submitit_slurm": "cluster", "submitit_local": "cluster", "optuna": "optuna"}


@dataclass(frozen=True)
class Composed:
    """Hydra's whole configuration for some words. It is shared, so it must not be changed."""

    config: DictConfig

    @cached_property
    def task(self) -> DictConfig:
        """A copy without Hydra's own section."""
        return OmegaConf.masked_copy(self.config, [str(key) for key in self.config if key != "hydra"])

    @cached_property
    def settings(self) -> Settings:
        """The `task` as dictionaries, with its interpolations left as they are."""
        return self.filled({})

    def filled(self, values: Mapping[str, Any]) -> Settings:
        """The `settings`, with these values for the keys that the words left open as `???`."""
        for key, value in values.items():
            OmegaConf.update(self.task, key, value, merge=False)
        return last_searches(OmegaConf.to_container(self.task))

    @cached_property
    def choices(self) -> dict[str, str]:
        """The choice in each group."""
        return {group: str(name) for group, name in self.config.hydra.runtime.choices.items() if name}


class Composer:
    """Composes from qexp's files and a user's. Every word that it takes is already quoted.

    Args:
        folders: The user's folders. A file in an earlier one hides a later one's, and any hides qexp's own.
        config_name: The primary file.
        search_path: The command line's `hydra.searchpath=...`, if it has one.

    Attributes:
        hydra: What `hydra.main` would make. That decorator takes its words only from `sys.argv`.
    """

    def __init__(
        self, folders: Sequence[Path] = (), *, config_name: str = "config", search_path: Sequence[str] = ()
    ) -> None:
        for folder in folders:
            require(folder.is_dir(), f"--config-dir {folder} is not a folder.")
        self.folders = [folder.absolute() for folder in folders]
        self.config_name, self.search_path = config_name, list(search_path)
        self.hydra = _new_hydra(self.folders)
        self._options: dict[str, list[str]] = {}
        self._composed: dict[tuple[str, ...], Composed] = {}
        self._moments: dict[Any, str] = {}

    def options(self, key: str) -> list[str]:
        """The choices of the group that a key such as `model` or `engine@training.engine` names, if any."""
        group = key.partition("@")[0]
        if "." in group:
            return []
        if group not in self._options:
            with short_errors(ValueError):
                self._options[group] = self.hydra.config_loader.get_group_options(
                    group, config_name=self.config_name, overrides=self.search_path
                )
        return self._options[group]

    def description(self, group: str, option: str) -> str:
        """The first comment in a choice's file."""
        for folder in (*self.folders, CONF):
            if (file := folder / group / f"{option}.yaml").exists():
                lines = file.read_text(encoding="utf-8").splitlines()[:2]
                comments = [line for line in lines if line.startswith("#") and "@package" not in line]
                return comments[0][1:].strip() if comments else ""
        return ""

    def packaged_targets(self, choices: Mapping[str, str]) -> set[str]:
        """Each `_target_` in qexp's own files for these choices."""
        names = ["config", *(f"{group}/{option}" for group, option in choices.items())]
        return set().union(*map(_packaged_targets, names))

    def picks_choice(self, word: str) -> bool:
        """Whether the word picks a group's file. As in Hydra, a mapping changes the group's settings."""
        return bool(self.options(key_of(word))) and not isinstance(parsed(word).value(), dict)

    def values(self, word: str) -> list[str]:
        """A word for each value that this one sweeps over."""
        if not parsed(word).is_sweep_override():
            return [word]
        (override,) = OverridesParser.create(self.hydra.config_loader).parse_overrides([word])
        key, span = override.key_or_group, override.value()
        require(
            override.is_discrete_sweep(),
            f"{word} has no list of values: list them, or add hydra/sweeper=optuna.",
        )
        if isinstance(span, RangeSweep):  # counted first, since listing a billion values takes gigabytes
            assert span.start is not None and span.stop is not None
            require(span.step, f"The range of {key} has a step of 0: give another.")
            count = ceil(min((span.stop - span.start) / span.step, 1e18))
            require(
                count <= MOST_JOBS,
                f"This sweep has {count:,} values of {key}: give at most {MOST_JOBS:,} jobs.",
            )
        words = [f"{override.get_key_element()}={text}" for text in override.sweep_string_iterator()]
        require(words, f"'{word}' gives no value to sweep over.")
        return words

    def defaults(self, words: Sequence[str]) -> Composed:
        """What the words give before any value of the job is set."""
        return self.compose([word for word in words if is_hydras(word) or self.picks_choice(word)])

    def compose(self, words: Sequence[str]) -> Composed:
        """What the words give. A composition takes as long as a small fit, so each is kept."""
        if tuple(words) not in self._composed:
            self._composed[tuple(words)] = Composed(self.load(words))
        return self._composed[tuple(words)]

    def load(self, words: Sequence[str]) -> DictConfig:
        """A configuration of the caller's own."""
        overrides = self.overrides(words)
        try:
            with short_errors(ValueError):
                config = self.hydra.config_loader.load_configuration(self.config_name, overrides, RunMode.RUN)
        except UserError:
            self.require_known(words)
            raise
        return self.at_one_time(config)

    def overrides(self, words: Sequence[str]) -> list[str]:
        """The words with the prefixes that Hydra asks for, and that qexp's users need not type."""
        overrides = []
        for word in words:
            prefix, key, text = split_word(word)
            if prefix == "~" or parsed(word).is_sweep_override():
                overrides.append(word)
            elif self.picks_choice(word):
                overrides.append(self._choice(word))
            elif is_hydras(word):
                overrides.append(word)
            elif isinstance(value := parsed(word).value(), dict | list):
                # Hydra merges one mapping into another, but a search that comes or goes replaces the whole.
                before = self.defaults(words).settings
                places = [inner for inner, item in leaves({key: value}) if is_search(item)]
                places += [key] if is_search(value_at(before, key)) else []
                overrides += [f"++{inner}=null" for inner in places]
                overrides.append(
                    f"++{key}={text}" if places or prefix or key.startswith("training.") else word
                )
            else:  # the training engine's file judges the keys under `training`
                overrides.append(f"++{key}={text}" if prefix or key.startswith("training.") else word)
        return overrides

    def require_known(self, words: Sequence[str]) -> None:
        """Name the first key that does not exist. Hydra would advise adding it with `+`."""
        for word in words:
            prefix, key, _ = split_word(word)
            free = "+" in prefix or key.startswith("training.") or is_hydras(word) or self.picks_choice(word)
            if not free and not self.has(words, key):
                raise unknown_key(self.defaults(words).settings, key, self.defaults(words).choices)

    def has(self, words: Sequence[str], key: str) -> bool:
        """Whether the files that the words choose have this key."""
        parent, _, name = f"all.{key}".rpartition(".")
        section = value_at({"all": self.defaults(words).settings}, parent)
        return isinstance(section, dict) and name in section

    def at_one_time(self, config: DictConfig) -> DictConfig:
        """The configuration, in which `${now:...}` gives what it gives in the command's others."""
        OmegaConf.get_cache(config)["now"] = self._moments
        return config

    def resolve(self, settings: Settings) -> Settings:
        """The settings with their interpolations filled in."""
        if "${" not in repr(settings):
            return settings
        try:
            filled: Any = OmegaConf.to_container(self.at_one_time(OmegaConf.create(settings)), resolve=True)
        except OmegaConfBaseException as error:
            cause = concealed(str(error).splitlines()[0])
            raise UserError(f"{error.full_key or 'A setting'} cannot be filled in: {cause}") from None
        return filled

    def _choice(self, word: str) -> str:
        (prefix, key, text), name = split_word(word), parsed(word).value()
        if key == "experiment":
            # Where the user has a folder `experiment/`, Hydra takes every name for a file in it.
            if not prefix and not isinstance(name, list) and name not in self.options(key):
                return f"++launch.experiment={text}"
            return f"{'' if key in self.compose([]).choices else '+'}{key}={text}"
        if isinstance(name, list | None):
            return f"~{key}" if name is None else word
        if str(name) not in self.options(key):
            extra = _EXTRAS.get(str(name)) if is_hydras(word) else None
            require(not extra, f"{name} needs the {extra} extra: pip install '.[{extra}]'.")
            raise unknown(key.partition("@")[0], name, self.options(key))
        return f"{prefix}{key}={spell(str(name))}"


def _new_hydra(folders: Sequence[Path]) -> Any:
    """One that sees the user's folders. A calling program's own Hydra is put back."""
    shared = GlobalHydra.instance()
    callers = shared.hydra
    shared.clear()
    try:
        with env_override({FOLDERS_VARIABLE: json.dumps(list(map(str, folders)))}):
            hydra.initialize_config_dir(str(CONF), job_name="qexp", **VERSION_BASE)
        return shared.hydra
    finally:
        shared.clear()
        if callers:
            shared.initialize(callers)


@cache
def _packaged_targets(name: str) -> frozenset[str]:
    file = CONF / f"{name}.yaml"
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    targets = frozenset(re.findall(r"_target_: ([\w.]+)", text))
    extended = re.findall(r"^  - (\w+)$", text.partition("defaults:")[2].partition("\n\n")[0], re.MULTILINE)
    return targets.union(*(_packaged_targets(f"{file.parent.name}/{other}") for other in extended))


@contextmanager
def short_errors(*more: type[Exception]) -> Iterator[None]:
    """Report a fault in the configuration in one line, cut to what names the fault."""
    causes: tuple[type[Exception], ...] = (HydraException, OmegaConfBaseException, YAMLError, *more)
    try:
        yield
    except causes as error:
        parts = []
        for text in str(error), str(error.__cause__ or ""):
            for aside in "Config search path", "To append to your", "full_key", "\nAvailable options":
                text = text.partition(aside)[0]
            parts.append(" ".join(concealed(text).split()))
        if parts[1] in parts[0]:
            del parts[1]
        raise UserError(f"The configuration cannot be composed: {' '.join(parts).strip()}") from None
