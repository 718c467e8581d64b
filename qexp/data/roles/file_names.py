"""The classes that the words in files' names stand for."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from qexp.data.finding import FoundFile
from qexp.data.roles.labels import leaning
from qexp.data.tabular.names import words

_HASH = re.compile(
    r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{12,}|(?:[a-z]+\d+){4,}"
)  # may spell `bad`
# IR007 and OR007 are how faults of a bearing's inner and outer race are often written.
_FAULT_KIND = re.compile(
    r"(?<![a-z])([io]r(?=\d)|inner|outer|(ball|cage|roller|wear|worn|rub)(?![a-z])|(im|un)balance|misalign"
    r"|cavitation|crack|leak|loose|chipped|pitting|spall|scratch|clog|corrosion|eccentric)"
)
# Words that date, copy or set apart a file without saying anything of the machine.
_INCIDENTAL = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|am|pm|st|nd|rd|th|utc|gmt|ces?t"
    r"|copy|train(ing)?|test(ing)?|val(id(ation)?)?"
)
_MOST_GROUPS = 20
_NORMAL_STARTS = {"h", "he", "hl", "hlt", "n", "nor", "nrm", "norm", "g", "gd", "bl", "base", "ref"}
_SHORTEST_GLUED = 3  # letters; shorter words, such as `ok` and `ng`, begin or end too many others

Values = list[str | None]  # one for each file


def fault_kind(name: str) -> str | None:
    """The common kind of fault that a name mentions.

    Example:
        >>> fault_kind("Inner race 2"), fault_kind("Leeds")
        ('inner', None)
    """
    match = _FAULT_KIND.search(_HASH.sub(" ", name).casefold())
    return match[0] if match else None


def name_groups(files: Sequence[FoundFile]) -> Values | None:
    """Where the names plainly fall in groups, as `h30hz0` and `b30hz0` do, the words that tell each one's."""
    names = [
        [word for word in words(_HASH.sub(" ", file.path.stem)) if not _INCIDENTAL.fullmatch(word)]
        for file in files
    ]
    shared = set(names[0]).intersection(*names)
    groups = [" ".join(word for word in name if word not in shared) or "other" for name in names]
    sizes = [size for size in Counter(groups).values() if size > 1]
    return list(groups) if 1 < len(sizes) <= _MOST_GROUPS and sum(sizes) >= 0.8 * len(files) else None


def abbreviates_classes(files: Sequence[FoundFile]) -> bool:
    """Whether the names fall in groups, of which one is marked by the start of a word for normal."""
    return not _NORMAL_STARTS.isdisjoint(name_groups(files) or ())


def named_classes(files: Sequence[FoundFile], chosen: Sequence[str]) -> Values:
    """The word in each file's name that says normal or faulty, or else the one that sets it apart."""
    groups, firsts = name_groups(files), [next(iter(words(file.path.stem)), None) for file in files]
    if groups and chosen and {value.casefold() for value in chosen} <= set(groups):
        return groups
    if any(told := verdicts(files, chosen)):
        return told
    if len(set(firsts)) > 1 and not (groups and any(_INCIDENTAL.fullmatch(word or "") for word in firsts)):
        return firsts
    kinds = [fault_kind(file.path.stem) for file in files]
    return [kind or "normal" for kind in kinds] if any(kinds) else groups or firsts


def verdicts(files: Sequence[FoundFile], chosen: Sequence[str]) -> Values:
    """For each file, the class in its name, provided that some name holds a chosen or a telling word."""
    names = _unglued([words(_HASH.sub(" ", file.path.stem)) for file in files])
    signs = {word: leaning(word) for word in set().union(*names) if len(word) > 1}
    telling = [_telling(name, signs) for name in names]
    spelt = [_chosen_in(file.path.stem, chosen) for file in files]
    known = [given or word for given, (word, _) in zip(spelt, telling, strict=True)]
    if not any(known):
        return known
    if not any(word and leaning(word) < 0 for word in known):
        return [word or "normal" for word in known]  # only the faults are marked
    # Beside `normal_1.wav`, the class of `inner_1.wav` stands where `normal` does.
    position = (
        Counter(index for word, index in telling if word).most_common(1)[0][0] if any(signs.values()) else 0
    )
    return [
        word or (name[position] if position < len(name) else "other")
        for word, name in zip(known, names, strict=True)
    ]


def _telling(name: list[str], signs: dict[str, int]) -> tuple[str | None, int]:
    """The first word that reads as normal or as a fault, with any word that negates it; and its index."""
    for index, word in enumerate(name):
        if not signs.get(word):
            continue
        if index and name[index - 1] in ("no", "not", "non", "without"):
            return f"{name[index - 1]} {word}", index - 1
        return (f"no {word}" if name[index + 1 : index + 2] == ["free"] else word), index
    return None, 0


def _chosen_in(stem: str, chosen: Sequence[str]) -> str | None:
    """The longest chosen class that the name holds as a word of its own."""
    for value in sorted(chosen, key=len, reverse=True):
        before = r"(?<!\d)" if value[:1].isdigit() else r"(?<![^\W\d_])"
        after = r"(?!\d)" if value[-1:].isdigit() else r"(?![^\W\d_])"
        if re.search(before + re.escape(value) + after, stem, re.IGNORECASE):
            return value
    return None


def _unglued(names: list[list[str]]) -> list[list[str]]:
    """With `healthybearing` and `faultybearing` as two words each. `normalised` has no opposite, so stays."""
    cuts: dict[str, dict[str, str]] = defaultdict(dict)  # by what is left: each word's telling part
    for word in sorted(set().union(*names)):
        if leaning(word):
            continue
        for cut in range(_SHORTEST_GLUED, len(word) - _SHORTEST_GLUED + 1):
            for part, rest in (word[:cut], word[cut:]), (word[cut:], word[:cut]):
                if leaning(part):
                    cuts[rest][word] = part
    parted = {
        word: [part, rest]
        for rest, parts in cuts.items()
        if len(set(map(leaning, parts.values()))) == 2
        for word, part in parts.items()
    }
    return [[part for word in name for part in parted.get(word, [word])] for name in names]
