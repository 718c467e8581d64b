"""What a command line asks for, read and checked before Hydra or any slow library starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.types import RunMode

from qexp.cli.config.composition import Composed, Composer
from qexp.cli.config.overrides import Override, is_path, parse_override, spell, split_word
from qexp.cli.config.secrets import MASK, dotted, find_secrets
from qexp.cli.config.settings import assigned, is_search, is_section, leaves, unknown_key, value_at
from qexp.errors import UserError, require
from qexp.job import Job, Settings

Pick = tuple[Override, Any]
"""An override, and the one of its values that a job has."""

# Where the user has a folder `experiment/`, Hydra takes every `experiment=NAME` for a file in it.
EXPERIMENT_NAME = "launch.experiment"
_KNOWN_SECTIONS = Job.model_fields.keys() - {"choices"} | {"experiment", "launch", "grids"}


@dataclass(frozen=True)
class Cell:
    """One job's settings, before their interpolations are filled in.

    Attributes:
        picks: The overrides that made them.
        number: The job's place in its sweep.
    """

    settings: Settings
    choices: dict[str, str]
    picks: Sequence[Pick] = ()
    number: int = 0


@dataclass
class Request:
    """The words of one command.

    Attributes:
        overrides: Those that are not for Hydra itself.
        first: What the first choice in each group gives, before any value is set.
        sweep: Whether the command is a sweep, by `-m` or by its study.
    """

    composer: Composer
    overrides: list[Override]
    first: Composed
    sweep: bool
    _passed_over: dict[str, UserError | None] = field(default_factory=dict)

    def parse(self, word: str, *, sweep: bool) -> Override:
        """Read a word that comes from a study or a sweeper as one from the command line is read."""
        return _parse(self.composer, word, sweep, self.first.settings)

    def only_cell(self) -> Cell:
        """The settings of a command that is no sweep."""
        cell = self.cell([(override, override.values[0]) for override in self.overrides])
        self.check_all_applied()
        return cell

    def batch(self, job_overrides: Sequence[Sequence[str]], first_number: int) -> list[Cell]:
        """The cells that another sweeper has chosen. What it has not varied is taken as it was typed."""
        fixed = [override for override in self.overrides if override.sweep is None]
        passed = {split_word(word)[1] for word in self.sweep_words()} - {each.key for each in self.overrides}
        cells = []
        for number, words in enumerate(job_overrides, first_number):
            chosen = [self.parse(word, sweep=False) for word in words if split_word(word)[1] not in passed]
            overrides = last_of_each([*chosen, *fixed])
            cells.append(self.cell([(each, each.values[0]) for each in overrides], number))
        self.check_all_applied()
        return cells

    def cell(self, picks: Sequence[Pick], number: int = 0) -> Cell:
        """The settings that these overrides give."""
        composed = self._composed(picks)
        settings, applied = composed.settings, []
        for override, value in picks:
            try:
                if not _picks_choice(self.composer, override.key, value):
                    settings = assigned(
                        settings, override.key, value, prefix=override.prefix, choices=composed.choices
                    )
                applied.append((override, value))
                self._passed_over[override.key] = None
            except UserError as error:
                # Models bring their own optimiser and resampler, so one's setting may pass over the others.
                if not override.key.startswith(("optimizer.", "resampling.")):
                    raise
                self._passed_over.setdefault(override.key, error)
        for key in sorted(settings.keys() - _KNOWN_SECTIONS):  # of use only if another setting refers to it
            if f"${{{key}" not in repr(settings) + repr(composed.config.hydra):
                raise unknown_key(settings, key, composed.choices)
        return Cell(settings, composed.choices, applied, number)

    def check_all_applied(self) -> None:
        """Refuse a setting that every job so far has passed over."""
        for error in self._passed_over.values():
            if error:
                raise error

    def hydra_words(self, cell: Cell) -> list[str]:
        """The overrides with which Hydra composes this cell, with `***` for each secret."""
        words, composed = [], self._composed(cell.picks)
        for override, value in cell.picks:
            if _picks_choice(self.composer, override.key, value):
                words.append(self.composer.choice(override.key, value, override.prefix))
            else:
                words += _value_words(override, value, composed.settings)
        return words + _masks(cell.settings, words)

    def sweep_words(self) -> list[str]:
        """The overrides that Hydra starts a sweep with, with `***` for each secret.

        Hydra first composes them with the default choice of each swept group, which may lack a key that the
        swept choices have. So each value is forced in; `cell` is what refuses an unknown key.
        """
        words, picks = [], []
        for override in self.overrides:
            key, prefix = override.key, override.prefix
            if override.sweep is not None:
                words.append(f"{prefix}{key}={override.sweep}")
            elif _picks_choice(self.composer, key, override.values[0]):
                words.append(self.composer.choice(key, override.values[0], prefix))
                picks.append((override, override.values[0]))
            elif prefix != "~":
                words += _value_words(Override(key, (), "++"), override.values[0], self.first.settings)
        return words + _masks(self._composed(picks).settings, words)

    def _composed(self, picks: Sequence[Pick]) -> Composed:
        return self.composer.compose(_choice_words(self.composer, picks))


def read_request(
    words: Sequence[str], *, sweep: bool = False, folders: Sequence[Path] = (), config_name: str = "config"
) -> Request:
    """Read the KEY=VALUE words of a command line.

    Args:
        sweep: Whether `-m` was given.
        folders: Those of `--config-dir`.
        config_name: That of `--config-name`.
    """
    for_hydra = [word for word in words if split_word(word)[1].startswith(("hydra.", "hydra/"))]
    words = [word for word in words if word not in for_hydra]
    composer = Composer(folders, config_name=config_name, hydra_words=list(map(_hydra_word, for_hydra)))
    for word in for_hydra:
        if composer.options(split_word(word)[1]):
            override = parse_override(word, sweep=True, loader=composer.loader)
            require(len(override.values) == 1, f"Give one {override.key} at a time.")
            composer.choice(override.key, override.values[0], override.prefix)
    groups = [_parse(composer, word, True, None) for word in words if composer.options(split_word(word)[1])]
    require(
        all(len(group.values) == 1 for group in groups if group.key == "study"), "Give one study at a time."
    )
    chosen = _choice_words(composer, [(group, group.values[0]) for group in groups if group.values])
    if companions := _companions(composer, composer.compose(chosen).choices):
        composer = Composer(
            folders, config_name=config_name, hydra_words=[*companions, *composer.hydra_words]
        )
    first = composer.compose(chosen)
    sweep = sweep or first.config.hydra.mode == RunMode.MULTIRUN
    # A word may refer to a key that another word adds.
    added = {
        key: None for prefix, key, _ in map(split_word, words) if prefix.startswith("+") and "." not in key
    }
    overrides = [_parse(composer, word, sweep, added | first.settings) for word in words]
    return Request(composer, last_of_each(overrides), first, sweep)


def last_of_each(overrides: Sequence[Override]) -> list[Override]:
    """The overrides, with a later one in place of an earlier one for the same key.

    `model=svm` and `model={C:1}` both stay, since one picks a file and the other changes its settings.
    """
    kept = {
        (each.key, "." not in each.key and any(isinstance(value, dict) for value in each.values)): each
        for each in overrides
    }
    return list(kept.values())


def _parse(composer: Composer, word: str, sweep: bool, settings: Settings | None) -> Override:
    override = parse_override(word, sweep=sweep, settings=settings, loader=composer.loader)
    overlays = composer.options("experiment") if override.key == "experiment" else []
    if overlays and override.prefix == "" and not any(value in overlays for value in override.values):
        return Override(EXPERIMENT_NAME, override.values, "++", override.sweep)
    return override


def _companions(composer: Composer, choices: dict[str, str]) -> list[str]:
    """qexp's defaults for the chosen launcher and sweeper. A defaults list cannot refer to those choices."""
    plugins = {"resources": choices["hydra/launcher"], "objective": choices["hydra/sweeper"]}
    return [
        f"{group}={name}"
        for group, name in plugins.items()
        if name not in ("basic", "resume") and group not in choices and name in composer.options(group)
    ]


def _hydra_word(word: str) -> str:
    """Quote what Hydra would otherwise take for a sweep over its own settings, or could not read."""
    prefix, key, text = split_word(word)
    if text is None or text.startswith(("'", '"', "{")):
        return word
    if is_path(key) or (key.startswith("hydra.sweeper.params.") and text):
        return f"{prefix}{key}={spell(key, text)}"
    return word


def _picks_choice(composer: Composer, key: str, value: Any) -> bool:
    """As in Hydra, a mapping that is given for a group changes its settings."""
    return not isinstance(value, dict) and bool(composer.options(key))


def _choice_words(composer: Composer, picks: Sequence[Pick]) -> list[str]:
    return [
        composer.choice(override.key, value, override.prefix)
        for override, value in picks
        if _picks_choice(composer, override.key, value)
    ]


def _value_words(override: Override, value: Any, defaults: Settings) -> list[str]:
    key = override.key
    if override.prefix == "~":
        return [f"++{key}=0", f"~{key}"] if value_at(defaults, key) is None else [f"~{key}"]
    if not isinstance(value, dict):
        forced = override.prefix or key.startswith("training.")
        return [f"{'++' if forced else ''}{key}={spell(key, value)}"]
    # Hydra merges one mapping into another, so a search that comes or goes is cleared first.
    searches = [inner for inner, item in leaves({key: value}) if is_search(item)]
    if is_section(value) and is_search(value_at(defaults, key)):
        searches.append(key)
    return [*(f"++{inner}=null" for inner in searches), f"++{key}={spell(key, value)}"]


def _masks(settings: Settings, words: Sequence[str]) -> list[str]:
    """Words that hide the secrets which come from a file."""
    typed = {split_word(word)[1] for word in words}
    keys = [dotted(place) for place in find_secrets(settings)]
    return [f"++{key}='{MASK}'" for key in keys if key not in typed]
