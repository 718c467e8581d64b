"""Composes settings from the YAML files.

Hydra works out which files apply and in what order. They are then merged as plain dictionaries, each
file read once, because a full Hydra composition takes as long as fitting a model.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from qexp.errors import UserError, require, unknown
from qexp.job import Settings

_PACKAGE = Path(__file__).parents[1]
CONF = (
    _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
)  # a wheel, or a checkout


@dataclass
class Composed:
    """A tree of settings, and the choice for each group behind it."""

    settings: Settings
    choices: dict[str, str]


class Composer:
    """Composes from qexp's files and a user's."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        version.setbase("1.3")
        search_path = create_config_search_path(f"file://{CONF}")
        for folder in folders:
            require(folder.is_dir(), f"--config-dir {folder} is not a folder.")
            search_path.prepend("command-line", f"file://{folder.absolute()}", anchor="main")
        self.folders, self.loader = list(folders), ConfigLoaderImpl(search_path)
        self._repository = CachingConfigRepository(self.loader.repository)
        self._files: dict[str, Settings] = {}
        self._options: dict[str, list[str]] = {}
        self._composed: dict[tuple[str, ...], Composed] = {}

    def options(self, group: str) -> list[str]:
        """A group's choices; none if it is no group."""
        if group not in self._options:
            exists = "." not in group and self._repository.group_exists(group)
            self._options[group] = self._repository.get_group_options(group) if exists else []
        return self._options[group]

    def description(self, group: str, option: str) -> str:
        """The first comment in a choice's file."""
        files = [folder / group / f"{option}.yaml" for folder in (*reversed(self.folders), CONF)]
        lines = [
            line
            for file in files
            if file.exists()
            for line in file.read_text(encoding="utf-8").splitlines()[:2]
        ]
        return next(
            (line[1:].strip() for line in lines if line.startswith("#") and "@package" not in line), ""
        )

    def choice(self, group: str, name: object, prefix: str = "") -> str:
        """The override that picks one of a group's choices."""
        if prefix == "~" or (name is None and group == "study"):
            return f"~{group}"
        if str(name).startswith("submitit"):
            require(name in self.options(group), f"{name} needs the cluster extra: pip install '.[cluster]'.")
        if str(name) not in self.options(group):
            raise unknown(group, name, self.options(group))
        return f"{prefix}{group}={name}"

    def compose(self, choices: Sequence[str]) -> Composed:
        """The settings that these group choices give."""
        if (key := tuple(choices)) not in self._composed:
            try:
                self._composed[key] = self._merged(choices)
            except (HydraException, OmegaConfBaseException, YAMLError, ValueError) as error:
                cause = " ".join(str(error).split("Config search path")[0].split())
                raise UserError(f"The configuration cannot be composed: {cause}") from None
        return deepcopy(self._composed[key])

    def file(self, path: str) -> Settings:
        """One file's own settings."""
        if path not in self._files:
            loaded = self._repository.load_config(path)
            assert loaded is not None
            content = OmegaConf.to_container(loaded.config)
            require(isinstance(content, dict), f"{path}.yaml must hold KEY: VALUE lines.")
            self._files[path] = {str(key): value for key, value in content.items() if key != "defaults"}  # type: ignore[union-attr]
        return deepcopy(self._files[path])

    def _merged(self, choices: Sequence[str]) -> Composed:
        overrides = OverridesParser.create().parse_overrides(list(choices))
        found = create_defaults_list(
            self._repository, "config", overrides, prepend_hydra=True, skip_missing=False
        )
        settings: Settings = {}
        for default in found.defaults:
            assert default.config_path is not None
            if not default.config_path.startswith("hydra/"):
                content = self.file(default.config_path)
                for name in reversed(default.package.split(".") if default.package else []):
                    content = {name: content}
                _merge(settings, content)
        return Composed(
            settings, {group: name for group, name in found.overrides.known_choices.items() if name}
        )


def _merge(settings: Settings, overlay: Settings) -> None:
    for key, value in overlay.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            _merge(settings[key], value)
        else:
            settings[key] = value


def leaves(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted key."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and "choose" not in value:
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def resolved(settings: Settings) -> Settings:
    """The settings with their interpolations filled in. A value still marked `???` is refused."""
    for key, value in leaves(settings):
        require(value != "???", f"{key} has no value: give one, as in {key}=...")
    if "${" not in repr(settings):
        return settings
    try:
        return OmegaConf.to_container(OmegaConf.create(settings), resolve=True)  # type: ignore[return-value]
    except OmegaConfBaseException as error:
        raise UserError(f"A setting cannot be filled in: {' '.join(str(error).split())}") from None
