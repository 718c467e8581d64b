"""Finds the classes in files' paths, and asks where the paths leave that open."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from qexp.data.finding import FoundFile
from qexp.data.folders.file_names import SPLITS, name_groups
from qexp.data.roles.labels import Labels, encode_labels, leaning
from qexp.data.tabular.names import listed, setting, some, tidy, value_key
from qexp.errors import UserError, require
from qexp.questions import Answer, OpenQuestions, Question

NAME = "name"
_MOST_GROUPS = 20  # of names; more are no classes
_ALL_HEALTHY = "set dataset.unlabelled=true if all the files are healthy"

Place = int | str  # where the classes are written: a folder level from 1 or from -1, or `name`
Values = Sequence[str | None]  # one for each file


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

    def _file_labels(self, files: Sequence[FoundFile]) -> tuple[Labels | None, Place | None]:
        """A class for each file, and where it is written; None where the paths name no classes."""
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
            return None, None
        place = NAME if place == NAME else int(place)
        classes = _level(files, place) if isinstance(place, int) else name_groups(files, chosen)
        where = (
            "file names" if place == NAME else "top folders" if place == 1 else f"folders at level {place}"
        )
        try:
            labels = encode_labels(classes, positive=self.positive, negative=self.negative, name="folder")
        except UserError as error:
            if isinstance(error, OpenQuestions) or (chosen and any(classes)):
                raise
            raise UserError(
                f"The {where} ({some(dict.fromkeys(filter(None, classes)), 4) or 'none'}) do not look like "
                f"classes. Set dataset.label_from to `name` or to a folder level, or {_ALL_HEALTHY}."
            ) from error
        notes = tuple(note.replace("Rows left out", "Files left out") for note in labels.notes)
        if not chosen and self.label_from is None:
            hint = f"The {where} give the classes. dataset.label_from chooses another place; {_ALL_HEALTHY}."
            notes = (hint, *notes)
        return labels._replace(notes=notes), place


def folders_of(file: FoundFile) -> list[str]:
    """The folders above the file, from the top; `train` and `test` are neither classes nor machines."""
    return [part for part in file.name.split("/")[:-1] if tidy(part).casefold() not in SPLITS]


def _level(files: Sequence[FoundFile], level: int) -> Values:
    index = level - 1 if level > 0 else level
    return [folders[index] if abs(level) <= len(folders) else None for folders in map(folders_of, files)]


def _class_place(files: Sequence[FoundFile], chosen: Sequence[str]) -> Place | None:
    """The place that holds a chosen class, or a folder such as `normal`, or the only folders that differ."""
    depth = max(len(folders_of(file)) for file in files)
    places: dict[Place, Values] = {}
    for level in (*range(1, depth + 1), -1):  # some machines may lie deeper than others
        values = _level(files, level)
        # Files without a class would be left out, so a lower level must have one for each.
        if (level == 1 or all(values)) and len(_distinct(values)) > 1 and values not in places.values():
            places[level] = values
    names = name_groups(files, chosen)
    keys = {value_key(value) for value in chosen}
    for place, values in (*places.items(), (NAME, names)):
        if keys & set(map(value_key, _distinct(values))):
            return place
    signs = {place: set(map(leaning, _distinct(values))) - {0} for place, values in places.items()}
    if any(signs.values()):
        return max(signs, key=lambda place: len(signs[place]))
    restated = any(
        len(set(zip(values, names, strict=True))) == len(set(values)) for values in places.values()
    )
    if 1 < len(set(names)) <= _MOST_GROUPS and not restated and not chosen:
        places[NAME] = names
    if not places or list(places) == [1] or chosen:
        return next(iter(places), None)
    raise OpenQuestions([_question(places)])


def _distinct(values: Values) -> list[str]:
    return list(dict.fromkeys(filter(None, values)))


def _question(places: Mapping[Place, Values]) -> Question:
    answers, found = [], []
    for place, values in places.items():
        groups, label_from = _distinct(values), f"dataset.label_from={place}"
        found.append(f"{some(groups, 4)} ({'file names' if place == NAME else 'folders'})")
        if len(groups) == 2 and not any(map(leaning, groups)):
            answers += [
                Answer(
                    f"If {normal} is normal and {other} faulty",
                    (label_from, setting("dataset.negative", normal)),
                )
                for normal, other in (groups, groups[::-1])
            ]
        else:
            answers.append(Answer(f"If the classes are {some(groups, 4)}", (label_from,)))
    answers.append(Answer("If all the files are healthy", ("dataset.unlabelled=true",)))
    return Question(f"The files fall in groups that may be classes: {'; '.join(found)}.", tuple(answers))
