"""The groups that files' names fall in, which may be their classes."""

import re
from collections import Counter
from collections.abc import Sequence

from qexp.data.finding import FoundFile
from qexp.data.roles.labels import leaning
from qexp.data.tabular.names import words

SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}  # no class, and no machine


def name_groups(files: Sequence[FoundFile], chosen: Sequence[str] = ()) -> list[str]:
    """For each file, the word that sets its name apart from the others.

    That is one of the `chosen` classes, or a class such as `normal`, or the word that stands where other
    names have theirs. If no name has one, it is the first word that the names do not all share.

    Example:
        >>> from pathlib import Path
        >>> name_groups([FoundFile(Path(name), (name,)) for name in ("rig_h30hz0.csv", "rig_b30hz10.csv")])
        ['h', 'b']
    """
    names = [[word for word in words(file.path.stem) if word not in SPLITS] for file in files]
    known = [_chosen_in(file.path.stem, chosen) for file in files]
    telling = [_telling(name) for name in names]
    if len(set(telling)) > 1:
        known = [given or word for given, word in zip(known, telling, strict=True)]
    if any(known) and not chosen and not any(word and leaning(word) < 0 for word in known):
        return [word or "normal" for word in known]  # only the faults are marked
    shared = set(names[0]).intersection(*names)
    names = [[word for word in name if word not in shared] for name in names]
    places = Counter(name.index(word) for name, word in zip(names, known, strict=True) if word in name)
    place = max(places, key=places.__getitem__, default=0)
    return [
        word or (name[place] if place < len(name) else "other")
        for word, name in zip(known, names, strict=True)
    ]


def _telling(name: list[str]) -> str | None:
    """The first word that reads as a class, with a neighbour that turns it round, as in `no fault`."""
    for index, word in enumerate(name):
        if len(word) > 1 and (sign := leaning(word)):
            phrases = " ".join(name[max(index - 1, 0) : index + 1]), " ".join(name[index : index + 2])
            return next((phrase for phrase in phrases if leaning(phrase) == -sign), word)
    return None


def _chosen_in(stem: str, chosen: Sequence[str]) -> str | None:
    """The longest chosen class that the name holds as a word of its own."""
    for value in sorted(chosen, key=len, reverse=True):
        before = r"(?<!\d)" if value[:1].isdigit() else r"(?<![^\W\d_])"
        after = r"(?!\d)" if value[-1:].isdigit() else r"(?![^\W\d_])"
        if re.search(before + re.escape(value) + after, stem, re.IGNORECASE):
            return value
    return None
