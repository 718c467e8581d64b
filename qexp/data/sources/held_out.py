"""Appends the rows of a test file to those of the training file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.arrays import Floats, Ints
from qexp.data.dataset import Dataset
from qexp.data.roles.labels import encode_labels
from qexp.data.roles.timeline import find_timeline
from qexp.data.sources.annotations import Annotations
from qexp.data.sources.base import FileSource
from qexp.data.sources.row_reader import RowReader
from qexp.data.tabular.categories import categorise
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.names import listed, some
from qexp.errors import require
from qexp.wording import counted


def with_test_rows(
    training: Dataset, known: Annotations, reader: RowReader, cells: Cells, side: Cells
) -> Dataset:
    """Both files' rows, without labels. A category that only the test rows have comes after the others.

    Args:
        training: The kept rows of the training file.
        known: What its other columns say.
        reader: Its reader.
        cells: The test file.
        side: The test file's label file, or else the test file itself.
    """
    found = reader.match(cells)
    test = reader.rows(cells, found)

    def counterparts(home: Cells, names: list[str]) -> tuple[Cells, list[str]]:
        theirs = cells if home is known.cells else side
        matches = [
            found.get(name) if theirs is cells and not cells.named else theirs.match(name) for name in names
        ]
        return theirs, [match for match in matches if match is not None]

    X = training.X.astype({name: test.X[name].dtype for name in training.X.select_dtypes("category")})
    both = replace(
        training,
        X=pd.concat([X, test.X], ignore_index=True),
        y=None,
        ids=pd.concat(
            [part.ids.astype("str").reindex(range(len(part))) for part in (training, test)], ignore_index=True
        ),
        test_rows=len(training) + np.arange(len(test)),
    )
    if training.signals is not None and test.signals is not None:
        both = replace(both, signals=_padded(training.signals, test.signals))
    if known.group is not None:
        both = replace(both, groups=_groups(known, *counterparts(known.group[0], [known.group[1]])))
    if known.time is not None:
        both = replace(both, time=_times(known.time, *counterparts(*(known.clock or (known.cells, [])))))
    return both


def with_test_labels(
    both: Dataset, known: Annotations, side: Cells, name: str, source: FileSource
) -> Dataset:
    """With the classes of both files, and without the rows that have none of them.

    Training rows of one class, or with no label column, are the normal ones.
    """
    texts, gaps, negative = side.text(name), listed(source.gaps), source.negative
    classes = []
    if known.label_column is not None:
        training = known.side.text(known.label_column).iloc[known.kept]
        if classes := list(categorise(training, gaps=gaps).categories):
            texts = pd.concat([training, texts], ignore_index=True)
    if len(classes) == 1 and not listed(source.positive) and not listed(negative):
        negative = classes[0]
    deciding = len(known.kept) if len(classes) > 1 else None
    labels = encode_labels(
        texts, positive=source.positive, negative=negative, name=name, gaps=gaps, deciding=deciding
    )
    healthy = len(both) - len(texts)
    both = both.take(np.concatenate([np.arange(healthy), healthy + labels.kept]))
    require(
        len(labels.kept) and labels.kept[-1] >= len(texts) - len(side),
        f"No row of {side.origin} has one of the labels {some(labels.classes)}.",
    )
    notes = [note for note in labels.notes if note not in both.notes]
    if healthy:
        notes.append(
            f"{known.cells.origin} has no labels, so all of it ({counted(healthy, 'row')}) is normal."
        )
    y = np.concatenate([np.zeros(healthy, dtype=np.int64), labels.y])
    return replace(both, y=y, classes=labels.classes, notes=(*both.notes, *notes))


def _padded(*parts: Floats) -> Floats:
    """The signals of both files, the shorter ones padded with NaN."""
    longest = max(part.shape[2] for part in parts)
    ends = [[(0, 0), (0, 0), (0, longest - part.shape[2])] for part in parts]
    return np.concatenate(
        [np.pad(p, end, constant_values=np.nan) for p, end in zip(parts, ends, strict=True)]
    )


def _groups(known: Annotations, test: Cells, names: list[str]) -> Ints:
    """A machine has one code in both files. If the test file names none, each of its rows stands alone."""
    assert known.group is not None and known.groups is not None
    new = known.groups.max() + 2
    if not names:
        return np.concatenate([known.groups, new - 1 + np.arange(len(test))])
    machines = known.group[0].categories(known.group[1])
    theirs = test.categories(names[0], list(machines.categories))
    group_of = new + np.arange(len(theirs.categories) + 1)  # the last is for rows that name none
    group_of[machines.codes[known.kept]] = known.groups
    return pd.factorize(np.concatenate([known.groups, group_of[theirs.codes]]), sort=True)[0].astype(np.int64)


def _times(training: Floats, test: Cells, names: list[str]) -> Floats:
    """The test rows come after the training rows, in the order of their own times if they have any."""
    found = find_timeline(test, names)
    time = found[1] if found else np.arange(len(test), dtype=float)
    return np.concatenate([training, time + max(0, training.max() + 1 - time.min())])
