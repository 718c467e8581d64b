"""What a command line asks for: its words, and the settings of each of its jobs."""

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from qexp.cli.config.composition import Composed, Composer
from qexp.cli.config.quoting import is_hydras, key_of, parsed, quoted, spell, split_word, unswept
from qexp.cli.config.secrets import MASK, concealed
from qexp.cli.config.settings import Place, dotted, unknown_key
from qexp.errors import require
from qexp.job import Job, Settings

_KNOWN_SECTIONS = Job.model_fields.keys() - {"choices"} | {"experiment", "launch", "grids"}


@dataclass(frozen=True)
class Cell:
    """One job's settings, before their interpolations are filled in.

    Attributes:
        words: Those that describe it, but for Hydra's own.
        number: The job's place in its sweep.
    """

    settings: Settings
    choices: dict[str, str]
    words: Sequence[str] = field(default=(), repr=False)
    number: int = 0


@dataclass(frozen=True, repr=False)
class Request:
    """The words of one command, quoted for Hydra.

    Attributes:
        words: Those that describe jobs.
        hydra_words: Those that are for Hydra itself.
        first: What the first choice in each group gives, before any value is set.
        sweep: Whether the command is a sweep, by `-m` or by its study.
    """

    composer: Composer
    words: list[str]
    hydra_words: list[str]
    first: Composed
    sweep: bool

    @property
    def sweeper(self) -> str:
        """The choice of `hydra/sweeper`."""
        return self.first.choices["hydra/sweeper"]

    @property
    def launcher(self) -> str:
        """The choice of `hydra/launcher`."""
        return self.first.choices["hydra/launcher"]

    @cached_property
    def wants_output(self) -> bool:
        """Whether Hydra's folders and logs have a use. By default they have none, as the store has it all."""
        own: Any = OmegaConf.to_container(self.first.config.hydra)
        logging = self.first.choices.get("hydra/job_logging"), self.first.choices.get("hydra/hydra_logging")
        return (
            not own["run"]["dir"].startswith("outputs/${now:")
            or not own["sweep"]["dir"].startswith("multirun/${now:")
            or own["sweep"]["subdir"] != "${hydra.job.num}"
            or own["output_subdir"] not in (".hydra", None)
            or any([own["callbacks"], own["verbose"], own["job"]["chdir"], own["job"]["env_set"]])
            or logging != ("warnings", "plugins")
            or any("_logging." in word or "output_subdir=." in word for word in self.hydra_words)
            or self.sweeper != "resume"
            or "runtime.output_dir" in repr([self.first.settings, self.words])
        )

    def cell(self, words: Sequence[str], number: int = 0, varied: Collection[str] = ()) -> Cell:
        """The job that these words describe.

        Args:
            varied: Keys whose values differ from job to job. Jobs that differ only in those share one
                composition, which leaves them open. That keeps a sweep of thousands to seconds.
        """
        plain = {word: parsed(word) for word in words if key_of(word) in varied and self._is_plain(word)}
        shared = [f"{plain[word].get_key_element()}=???" if word in plain else word for word in words]
        composed = self.composer.compose([*self.hydra_words, *shared])
        settings = composed.filled({each.key_or_group: each.value() for each in plain.values()})
        for key in sorted(settings.keys() - _KNOWN_SECTIONS):  # of use only if another setting refers to it
            if f"${{{key}" not in repr(settings) + repr(composed.config.hydra):
                raise unknown_key(settings, key, composed.choices)
        return Cell(settings, composed.choices, words, number)

    def hydra_config(self, cell: Cell) -> DictConfig:
        """Hydra's whole configuration for a job, as it may be written to a file."""
        config = self.composer.load(self.public_words(cell.words, cell.settings))
        with open_dict(config):
            own = config.hydra
            own.job.id, own.job.num = str(cell.number), cell.number
            folder = Path(own.sweep.dir, str(own.sweep.subdir)) if self.sweep else Path(own.run.dir)
            own.runtime.output_dir = str(folder.absolute())
        return config

    def public_words(self, words: Sequence[str], settings: Settings) -> list[str]:
        """Hydra's words and these, such that Hydra may write them, and the settings they give, to a file."""
        public = [each for word in [*self.hydra_words, *words] for each in self._without_secrets(word)]
        masks = {dotted(place): _stand_in(value, place) for place, value in _secret_parts(settings)}
        single = unswept(words)
        masks |= self._references(self.composer.defaults([*self.hydra_words, *single]).config)
        return [*public, *(f"++{key}={spell(value)}" for key, value in masks.items())]

    def _without_secrets(self, word: str) -> list[str]:
        prefix, key, text = split_word(word)
        if not parsed(word).is_sweep_override():
            value = concealed(parsed(word).value(), key)
            return [word if value == parsed(word).value() else f"{prefix}{key}={spell(value)}"]
        texts = [text, str(text).replace(":", "=")]  # the second shows one in a {name:value} mapping
        if concealed(texts, key) == texts:
            return [word]
        require(
            self.sweeper == "resume",
            f"This sweeper would write the secret in {key} to a file: give it as ${{oc.env:NAME}}.",
        )
        return []

    def _references(self, config: DictConfig) -> Settings:
        """Hydra needs its own secrets. So each is put in the environment, and its key refers to it there."""
        own: Any = OmegaConf.to_container(config.hydra)
        del own["overrides"], own["job"]["override_dirname"]
        references: Settings = {}
        for name in own["job"]["env_copy"]:  # Hydra would copy the value into its settings
            own["job"]["env_set"].pop(name, None)
            references |= {"hydra.job.env_copy": [], f"hydra.job.env_set.{name}": f"${{oc.env:{name}}}"}
        for place, value in _secret_parts({"hydra": own}):
            name = "QEXP_" + re.sub(r"\W", "_", dotted(place)).upper()
            real, reference = (
                self.composer.resolve(self.first.settings | {name: value})[name],
                f"${{oc.env:{name}}}",
            )
            several = isinstance(real, dict | list)
            os.environ[name] = json.dumps(real) if several else str(real)
            references[dotted(place)] = f"${{oc.create:{reference}}}" if several else reference
        return references

    def _is_plain(self, word: str) -> bool:
        """Whether the word sets a value that replaces the one before, and is not merged into it."""
        if self.composer.options(key_of(word)) or parsed(word).is_delete():
            return False
        return not isinstance(parsed(word).value(), dict)


def read_request(
    words: Sequence[str], *, sweep: bool = False, folders: Sequence[Path] = (), config_name: str = "config"
) -> Request:
    """Read the KEY=VALUE words of a command line.

    Args:
        sweep: Whether `-m` was given.
        folders: Those of `--config-dir`.
        config_name: That of `--config-name`.
    """
    hydra_words = [quoted(word) for word in words if is_hydras(word)]
    words = [word for word in words if not is_hydras(word)]
    search_path = [word for word in hydra_words if key_of(word) == "hydra.searchpath"]
    composer = Composer(folders, config_name=config_name, search_path=search_path)
    groups = [composer.values(quoted(word, sweep=True)) for word in words if composer.options(key_of(word))]
    require(all(len(each) == 1 for each in groups if key_of(each[0]) == "study"), "Give one study at a time.")
    chosen = last_of_each([each[0] for each in groups])
    hydra_words = [*_companions(composer, composer.defaults([*hydra_words, *chosen]).choices), *hydra_words]
    first = composer.defaults([*hydra_words, *chosen])
    sweep = sweep or first.config.hydra.mode == RunMode.MULTIRUN
    # A word may refer to a key that another word adds.
    settings = {key_of(word): None for word in words if word.startswith("+")} | first.settings
    words = last_of_each([quoted(word, sweep=sweep, settings=settings) for word in words])
    return Request(composer, words, hydra_words, first, sweep)


def last_of_each(words: Sequence[str]) -> list[str]:
    """The words, with a later one in place of an earlier one for the same key.

    `model=svm` and `model={C:1}` both stay, since one picks a file and the other changes its settings.
    """
    return list({(key_of(word), "." not in key_of(word) and "={" in word): word for word in words}.values())


def _secret_parts(node: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The smallest parts that hold a secret and that a word can name, as it cannot a key with a dot."""
    if repr(concealed(node, dotted(place))) == repr(node):
        return
    if isinstance(node, dict) and not any("." in str(key) for key in node):
        for key, value in node.items():
            yield from _secret_parts(value, (*place, key))
    else:
        yield place, node


def _stand_in(value: Any, place: Place) -> Any:
    return MASK if isinstance(value, dict | list) else concealed(value, dotted(place))


def _companions(composer: Composer, choices: dict[str, str]) -> list[str]:
    """qexp's defaults for the chosen launcher and sweeper. A defaults list cannot refer to those choices."""
    plugins = {"resources": choices["hydra/launcher"], "objective": choices["hydra/sweeper"]}
    return [
        f"{group}={name}"
        for group, name in plugins.items()
        if name not in ("basic", "resume") and group not in choices and name in composer.options(group)
    ]
