"""Composes settings with Hydra, once for each combination of group choices."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.utils import env_override
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from hydra_plugins.qexp_plugins import FOLDERS_VARIABLE
from qexp.cli.config.settings import last_searches, leaves
from qexp.errors import UserError, require, unknown
from qexp.job import Settings

_PACKAGE = Path(__file__).parents[2]
# A wheel has the folder inside the package, and a checkout beside it.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"

# Hydra 1.3 warns without this argument, and later versions warn with it.
VERSION_BASE: dict[str, Any] = {"version_base": "1.3"} if hydra.__version__.startswith("1.3.") else {}

_EXTRAS = {"submitit_slurm": "cluster", "submitit_local": "cluster", "optuna": "optuna"}


@dataclass(frozen=True)
class Composed:
    """What a combination of group choices gives.

    Attributes:
        settings: All but Hydra's own, not yet interpolated. They are shared, so they must not be changed.
        choices: The choice in each group.
        config: The whole of it, as Hydra made it.
    """

    settings: Settings
    choices: dict[str, str]
    config: DictConfig


class Composer:
    """Composes from qexp's files and a user's.

    Args:
        folders: The user's folders. A file in an earlier one hides a later one's, and any hides qexp's own.
        config_name: The primary file.
        hydra_words: The command line's `hydra.*` and `hydra/*` words, which apply to every composition.
    """

    def __init__(
        self, folders: Sequence[Path] = (), *, config_name: str = "config", hydra_words: Sequence[str] = ()
    ) -> None:
        for folder in folders:
            require(folder.is_dir(), f"--config-dir {folder} is not a folder.")
        self.folders = [folder.absolute() for folder in folders]
        self.config_name, self.hydra_words = config_name, list(hydra_words)
        with self.search_path():
            hydra.initialize_config_dir(str(CONF), job_name="qexp", **VERSION_BASE)
            self.loader = GlobalHydra.instance().config_loader()
        self._options: dict[str, list[str]] = {}
        self._composed: dict[tuple[str, ...], Composed] = {}
        self._moments = OmegaConf.create()

    @contextmanager
    def search_path(self) -> Iterator[None]:
        """A Hydra that starts in this block sees the user's folders. A caller's own Hydra is put back."""
        shared = GlobalHydra.instance()
        callers = shared.hydra
        shared.clear()
        try:
            with env_override({FOLDERS_VARIABLE: json.dumps(list(map(str, self.folders)))}):
                yield
        finally:
            shared.clear()
            if callers:
                shared.initialize(callers)

    def options(self, key: str) -> list[str]:
        """The choices of the group that a key such as `model` or `engine@training.engine` names, if any."""
        group = key.partition("@")[0]
        if "." in group:
            return []
        if group not in self._options:
            paths = [word for word in self.hydra_words if "hydra.searchpath=" in word]
            with short_errors():
                self._options[group] = self.loader.get_group_options(
                    group, config_name=self.config_name, overrides=paths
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

    def choice(self, key: str, name: object, prefix: str = "") -> str:
        """The word that picks one of a group's choices, or a list of them."""
        if prefix == "~" or (name is None and key == "study"):
            return f"~{key}"
        names = [str(each) for each in name] if isinstance(name, list) else [str(name)]
        for each in names:
            if each not in self.options(key):
                extra = _EXTRAS.get(each) if key.startswith("hydra/") else None
                require(not extra, f"{each} needs the {extra} extra: pip install '.[{extra}]'.")
                raise unknown(key.partition("@")[0], each, self.options(key))
        if key == "experiment" and "experiment" not in self.compose([]).choices:
            prefix = "+"  # a folder of overlays that only the user has
        quoted = ",".join(each if each.isidentifier() and each.isascii() else f"'{each}'" for each in names)
        return f"{prefix}{key}=[{quoted}]" if isinstance(name, list) else f"{prefix}{key}={quoted}"

    def compose(self, choices: Sequence[str]) -> Composed:
        """What these words from `choice` give."""
        if (key := tuple(choices)) not in self._composed:
            with short_errors():
                config = self.loader.load_configuration(
                    self.config_name, [*self.hydra_words, *choices], RunMode.RUN
                )
            chosen = {group: str(name) for group, name in config.hydra.runtime.choices.items() if name}
            self._composed[key] = Composed(plain_settings(config), chosen, config)
        return self._composed[key]

    def share_time_with(self, config: DictConfig) -> None:
        """Have `${now:...}` give what it has given in this configuration."""
        OmegaConf.copy_cache(config, self._moments)

    def resolve(self, settings: Settings) -> Settings:
        """The settings with their interpolations filled in. A value still marked `???` is refused."""
        text = repr(settings)
        if "???" in text:
            for key, value in leaves(settings):
                require(value != "???", f"{key} has no value: give one, as in {key}=...")
        if "${" not in text:
            return settings
        try:
            config = OmegaConf.create(settings)
            OmegaConf.copy_cache(self._moments, config)  # `${now:...}` is one moment for the whole sweep
            filled: Any = OmegaConf.to_container(config, resolve=True)
        except OmegaConfBaseException as error:
            cause = str(error).splitlines()[0]
            raise UserError(f"{error.full_key or 'A setting'} cannot be filled in: {cause}") from None
        self.share_time_with(config)
        return filled


@cache
def _packaged_targets(name: str) -> frozenset[str]:
    file = CONF / f"{name}.yaml"
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    targets = frozenset(re.findall(r"_target_: ([\w.]+)", text))
    extended = re.findall(r"^  - (\w+)$", text.partition("defaults:")[2].partition("\n\n")[0], re.MULTILINE)
    return targets.union(*(_packaged_targets(f"{file.parent.name}/{other}") for other in extended))


def plain_settings(config: DictConfig) -> Settings:
    """A configuration without Hydra's own section, as dictionaries. Interpolations are left as they are."""
    keys = [str(key) for key in config if key != "hydra"]
    return last_searches(OmegaConf.to_container(OmegaConf.masked_copy(config, keys)))


@contextmanager
def short_errors() -> Iterator[None]:
    """Report a fault in the configuration in one line, without the advice to add a mistyped key with `+`."""
    try:
        yield
    except UserError:
        raise
    except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
        raise configuration_error(error) from None


def configuration_error(error: Exception) -> UserError:
    """One of Hydra's errors and its cause, cut to what names the fault."""
    parts = []
    for text in str(error), str(error.__cause__ or ""):
        for aside in "Config search path", "To append to your", "full_key", "\nAvailable options":
            text = text.partition(aside)[0]
        parts.append(" ".join(text.split()))
    if parts[1] in parts[0]:
        del parts[1]
    return UserError(f"The configuration cannot be composed: {' '.join(parts).strip()}")
