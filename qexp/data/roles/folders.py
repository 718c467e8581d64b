"""The classes and the machines that folders and file names stand for."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.finding import FoundFile
from qexp.data.roles.file_names import Values, abbreviates_classes, fault_kind, named_classes, verdicts
from qexp.data.roles.labels import Labels, encode_labels, leaning
from qexp.data.roles.machines import FEWEST
from qexp.data.tabular.names import listed, some, tidy, value_key
from qexp.errors import UserError, require

NAME = "name"
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_MACHINE = re.compile(
    r"(?<![a-z])(id|machine|unit|serial|section|pump|motor|fan|engine|bearing|turbine|gearbox)[ _-]?\d+"
)
_ALL_HEALTHY = "set dataset.unlabelled=true if all the files are healthy"


class FileLabels(NamedTuple):
    """The classes of the files, and where they were found: a folder level from 1, or `name`."""

    labels: Labels
    place: int | str


@dataclass(frozen=True, kw_only=True)
class LabelledFiles:
    """The options of a source whose files are labelled by their paths.

    Attributes:
        path: A file, a folder or a pattern.
        test_path: More files, which are the test rows.
        positive: The class or classes of faults.
        negative: The normal class or classes.
        label_from: Where a file's class is written: in its `name`, or in the folder at this level, where 1
            is the top folder and -1 the file's own. By default it is found.
        unlabelled: Take every file as healthy, whatever its path.
    """

    path: str
    test_path: str | None = None
    positive: str | tuple[str, ...] | None = None
    negative: str | tuple[str, ...] | None = None
    label_from: int | str | None = None
    unlabelled: bool = False

    def __post_init__(self) -> None:
        require(
            self.label_from is None or re.fullmatch(r"name|-?[1-9]\d?", str(self.label_from)),
            f"dataset.label_from is '{self.label_from}'. Give `name`, or a folder level: 1 is the top folder "
            "and -1 the file's own.",
        )
        require(
            not (self.unlabelled and self.label_from),
            "Set dataset.label_from or dataset.unlabelled, not both.",
        )

    def _files(
        self, find: Callable[[str], tuple[list[FoundFile], list[str]]]
    ) -> tuple[list[FoundFile], set[FoundFile], list[str]]:
        """All the files, those of them that are for testing, and the notes of `find`."""
        files, notes = find(self.path)
        if self.test_path is None:
            return files, set(), notes
        tests, more = find(self.test_path)
        held = {file.path.resolve() for file in tests}
        files = [file for file in files if file.path.resolve() not in held]
        require(files, "dataset.test_path holds all the files of dataset.path. Leave some to train on.")
        tests = [FoundFile(file.path, ("test", *file.parts)) for file in tests]
        return files + tests, set(tests), notes + more

    def _file_labels(self, files: Sequence[FoundFile]) -> FileLabels | None:
        """A class for each file; None where their paths name no classes."""
        chosen = (*listed(self.positive), *listed(self.negative))
        place = None if self.unlabelled else self.label_from or _class_place(files, chosen)
        if place is None:
            require(
                not chosen,
                "dataset.positive and dataset.negative need classes: a folder for each, or a word in each "
                "file's name.",
            )
            tops = set(_level(files, 1))
            require(
                self.unlabelled or len(tops) == 1,
                f"Some files lie in '{next(filter(None, tops), '')}' and some beside it. Give each class a "
                f"folder, or {_ALL_HEALTHY}.",
            )
            return None
        place = NAME if place == NAME else int(place)
        classes = _level(files, place) if isinstance(place, int) else named_classes(files, chosen)
        where = (
            "file names" if place == NAME else "top folders" if place == 1 else f"folders at level {place}"
        )
        try:
            labels = encode_labels(classes, positive=self.positive, negative=self.negative, name="folder")
        except UserError as error:
            if chosen and any(classes):
                raise
            raise UserError(
                f"The {where} ({some(dict.fromkeys(filter(None, classes)), 4) or 'none'}) do not look like "
                f"classes. Set dataset.label_from to `name` or to a folder level, or {_ALL_HEALTHY}."
            ) from error
        notes = tuple(note.replace("Rows left out", "Files left out") for note in labels.notes)
        if not chosen and self.label_from is None:
            hint = f"The {where} give the classes. dataset.label_from chooses another place; {_ALL_HEALTHY}."
            notes = (hint, *notes)
        return FileLabels(labels._replace(notes=notes), place)


def machine_names(files: Sequence[FoundFile], place: int | str | None) -> list[str] | None:
    """Each file's machine: its folder other than the class's, or else a word such as `id_02` in its name.

    Args:
        files: The files.
        place: Where their classes are written, if in their paths.

    Returns:
        None unless every file has one, and there are several.
    """
    others = [_folders(file) for file in files]
    if isinstance(place, int):
        for folders in others:
            del folders[place - 1 if place > 0 else place]
    for level in range(min(map(len, others))):
        if len(set(names := [tidy(folders[level]).casefold() for folders in others])) > 1:
            return names
    matches = [_MACHINE.search(file.path.stem.casefold()) for file in files]
    names = [match[0] for match in matches if match]
    # A number that hardly repeats counts the files.
    return names if len(names) == len(files) and 1 < len(set(names)) <= len(files) / 2 else None


def folder_groups(files: Sequence[FoundFile], place: int | str | None) -> Ints:
    """(files,) codes for `dataset.group=folder`. A machine's folder may recur in several classes."""
    if names := machine_names(files, place):
        return codes(names)
    for file in files:
        require(_folders(file), f"{file.name} is in no subfolder, so dataset.group=folder has none for it.")
    return codes([tidy(_folders(file)[:2][-1]).casefold() for file in files])


def found_groups(
    names: Sequence[str] | None, y: Ints | None, tested: Sequence[bool]
) -> tuple[Ints | None, list[str]]:
    """(items,) codes of the machines that were found, if a split can keep them apart; and a note.

    Args:
        names: (items,) the machine of each file or stretch; None if there are none.
        y: (items,) their classes; None if all are healthy.
        tested: (items,) whether each is from `dataset.test_path`.

    Raises:
        UserError: If a class cannot be told from the one machine that it comes from.
    """
    if names is None or len(set(names)) < (FEWEST if y is None else 2):
        return None, []
    table, shown = pd.DataFrame({"name": names, "y": y, "tested": tested}), some(dict.fromkeys(names), 4)
    if table.groupby("name")["tested"].nunique().max() > 1:
        return None, [f"dataset.test_path shares machines with the training files ({shown})."]
    if y is not None and table.groupby("y")["name"].nunique().min() < 2:
        require(
            any(tested),
            f"A class comes from only one of {shown}, so a model could learn that machine and not the class. "
            "Set dataset.group=none to test on the same machines anyway. For a model of healthy data, "
            "dataset.group=folder, or the column that names them, tests on unseen ones.",
        )
        return None, []
    return codes(names), [
        f"{shown} are taken as machines, and each is tested unseen; dataset.group=none mixes them."
    ]


def codes(names: Sequence[str]) -> Ints:
    """(names,) a number from 0 for each distinct name."""
    return pd.factorize(pd.Series(names))[0].astype(np.int64)


def _folders(file: FoundFile) -> list[str]:
    """The folders above the file, from the top; `train` and `test` are neither classes nor machines."""
    return [part for part in file.name.split("/")[:-1] if tidy(part).casefold() not in _SPLITS]


def _level(files: Sequence[FoundFile], level: int) -> Values:
    index = level - 1 if level > 0 else level
    return [folders[index] if abs(level) <= len(folders) else None for folders in map(_folders, files)]


def _class_place(files: Sequence[FoundFile], chosen: Sequence[str]) -> int | str | None:
    """The place whose words read most like classes; failing that, the top folder."""
    depth = max(len(_folders(file)) for file in files)
    places: dict[int | str, Values] = {level: _level(files, level) for level in range(1, max(depth, 1) + 1)}
    tops = set(places[1]) - {None}
    if depth > 1:
        places[-1] = _level(files, -1)  # some machines may lie deeper than others
    # Files without a class would be left out, so a lower level must have one for each.
    places = {place: values for place, values in places.items() if place == 1 or all(values)}
    places[NAME] = verdicts(files, chosen)
    found = {place: {value for value in values if value} for place, values in places.items()}
    found = {place: values for place, values in found.items() if len(values) > 1}
    signs = {place: {leaning(value) for value in values} - {0} for place, values in found.items()}
    numbered = _numbered(found.get(1, set()))
    keys = {value_key(value) for value in chosen}
    kinds = [place for place in found if any(map(fault_kind, found[place]))]
    crossing = [p for p in found if p != 1 and 1 in found and _crosses(places[p], places[1])]
    ranking: list[list[int | str]] = [
        [place for place in found if keys & {value_key(value) for value in found[place]}],
        [1] if signs.get(1) else [],
        [place for place in found if len(signs[place]) == 2],
        [place for place in found if signs[place] and (numbered or len(tops) < 2)],
        [place for place in crossing if numbered and place != NAME],
        [place for place in kinds if place == 1 or place in crossing],
    ]
    best = next((place for rank in ranking for place in rank), None)
    if best is None and 1 in found:
        if crossing and not chosen:
            raise UserError(
                f"The classes may be {some(sorted(found[1]), 4)} or {some(sorted(found[crossing[0]]), 4)}. "
                f"Set dataset.label_from=1 for the first or dataset.label_from={crossing[0]} for the second, "
                f"or {_ALL_HEALTHY}."
            )
        return 1
    if best is None and not chosen:
        training = [file for file in files if file.parts[0] != "test"] or files
        if len({fault_kind(file.path.stem) for file in files}) > 1 or abbreviates_classes(training):
            raise _names_may_be_classes(named_classes(files, chosen))
    if best == NAME and not chosen and len(signs[NAME]) < 2 and 1 in Counter(places[NAME]).values():
        raise _names_may_be_classes(places[NAME])
    return best


def _names_may_be_classes(classes: Values) -> UserError:
    return UserError(
        f"The file names may hold classes ({some(dict.fromkeys(filter(None, classes)), 4)}). "
        f"Set dataset.label_from=name if they do, with dataset.negative for the normal one, "
        f"or {_ALL_HEALTHY}."
    )


def _numbered(names: set[str]) -> bool:
    """Whether the names differ only in a number or a last letter, as those of machines do."""
    return len({re.sub(r"\d+|(?<=[ _-])[a-zA-Z]$|(?<=[a-z])[A-Z]$", "0", name) for name in names}) == 1


def _crosses(lower: Values, top: Values) -> bool:
    """Whether the same few words, which are not just numbered, lie under each top folder."""
    words_below = {value for value in lower if value}
    return not _numbered(words_below) and len(set(zip(top, lower, strict=True))) == len(set(top)) * len(
        words_below
    )
