"""Finds the machines in files' paths, so that each can be tested unseen."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.finding import FoundFile
from qexp.data.folders.classes import Place, folders_of
from qexp.data.folders.file_names import name_groups
from qexp.data.roles.machines import FEWEST, is_machine_name
from qexp.data.tabular.names import setting, some, tidy
from qexp.errors import require
from qexp.questions import Answer, OpenQuestions, Question

_NUMBERED_WORD = re.compile(r"([^\W\d_]+)[ _-]?\d+")


def machine_names(files: Sequence[FoundFile], place: Place | None) -> list[str] | None:
    """Each file's machine: its folder other than the class's, or else a word such as `id_02` in its name.

    Args:
        files: The files.
        place: Where their classes are written, if in their paths.

    Returns:
        None unless every file has one, and there are several.
    """
    others = [folders_of(file) for file in files]
    if isinstance(place, int):
        for folders in others:
            del folders[place - 1 if place > 0 else place]
    for level in range(min(map(len, others))):
        if len(set(names := [tidy(folders[level]).casefold() for folders in others])) > 1:
            return names
    return _numbered_words(files)


def _numbered_words(files: Sequence[FoundFile]) -> list[str] | None:
    """Each name's word with a number, such as `pump3`, if several files of one folder and kind share it."""
    distinct = list(dict.fromkeys(files))
    found = [{m[1]: m[0] for m in _NUMBERED_WORD.finditer(file.path.stem.casefold())} for file in distinct]
    kinds = list(zip((file.parts[:-1] for file in distinct), name_groups(distinct), strict=True))
    common = [word for word in found[0] if all(word in each for each in found)]
    for word in sorted(common, key=is_machine_name, reverse=True):
        names = [each[word] for each in found]
        # A number that does not repeat within a kind only counts the files.
        repeats = is_machine_name(word) or len(set(zip(kinds, names, strict=True))) < len(names)
        if repeats and 1 < len(set(names)) <= len(names) / 2:
            return list(map(dict(zip(distinct, names, strict=True)).__getitem__, files))
    return None


def folder_groups(files: Sequence[FoundFile], place: Place | None) -> Ints:
    """(files,) codes for `dataset.group=folder`. A machine's folder may recur in several classes."""
    if names := machine_names(files, place):
        return codes(names)
    for file in files:
        require(folders_of(file), f"{file.name} is in no subfolder, so dataset.group=folder has none for it.")
    return codes([tidy(folders_of(file)[:2][-1]).casefold() for file in files])


def found_machines(
    names: Sequence[str] | None,
    y: Ints | None,
    tested: Sequence[bool],
    notes: list[str],
    *,
    column: str | None = None,
) -> dict[str, Ints]:
    """The key, with (items,) codes, of the machines that were found, if a split can keep them apart.

    Args:
        names: (items,) the machine of each file or stretch; None if there are none.
        y: (items,) their classes; None if all are healthy.
        tested: (items,) whether each is from `dataset.test_path`.
        notes: Gains a sentence on what is done.
        column: The column that names the machines, unless the paths do.

    Raises:
        OpenQuestions: If a class cannot be told from the one machine that it comes from.
    """
    if names is None or len(set(names)) < (FEWEST if y is None else 2):
        return {}
    table, shown = pd.DataFrame({"name": names, "y": y, "tested": tested}), some(dict.fromkeys(names), 4)
    if table.groupby("name")["tested"].nunique().max() > 1:
        notes.append(f"dataset.test_path shares machines with the training files ({shown}).")
        return {}
    if y is not None and table.groupby("y")["name"].nunique().min() < 2:
        if any(tested):
            return {}
        answers = (
            Answer("To test on the same machines anyway", ("dataset.group=none",)),
            Answer(
                "To test a model of healthy data on unseen ones",
                (setting("dataset.group", column or "folder"),),
            ),
        )
        finding = (
            f"A class comes from only one of {shown}, so a model could learn that machine, not the class."
        )
        raise OpenQuestions([Question(finding, answers)])
    notes.append(f"{shown} are taken as machines, and each is tested unseen; dataset.group=none mixes them.")
    return {column or "machine": codes(names)}


def ask_about_column(name: str, values: np.ndarray, y: Ints) -> None:
    """Ask whether a column that is no channel names machines, if its (windows,) values fix the class."""
    table = pd.DataFrame({"value": values, "y": y})
    classes = table.groupby("value")["y"].nunique()
    if table["y"].nunique() < len(classes) <= len(table) / 2 and classes.max() == 1:
        answers = (
            Answer("If they are machines", (setting("dataset.group", name),)),
            Answer("If not", (setting("dataset.drop", [name]),)),
        )
        raise OpenQuestions(
            [Question(f"'{name}' has {len(classes)} values, and each has one class.", answers)]
        )


def codes(names: Sequence[str]) -> Ints:
    """(names,) a number from 0 for each distinct name."""
    return pd.factorize(pd.Series(names))[0].astype(np.int64)
