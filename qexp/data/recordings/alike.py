"""Puts the files of a folder together: which of them are alike, and which channels they share."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from qexp.data.finding import FoundFile
from qexp.data.recordings.survey import Recording, Segment
from qexp.data.tabular.names import name_key, some
from qexp.errors import UserError, require
from qexp.wording import counted


class Attempt(NamedTuple):
    """A file that was opened.

    Attributes:
        entry: The file.
        shape: Its column names, sorted.
        headless: Whether it is a table without a header.
        result: The recording, or why the file is none.
    """

    entry: FoundFile
    shape: tuple[str, ...]
    headless: bool
    result: Recording | UserError


def odd_files(attempts: list[Attempt]) -> list[Attempt]:
    """The files that hold something else than most do, such as temperatures among vibration files.

    Raises:
        UserError: If over a third are odd, so that it is not plain which kind is meant.
    """
    shapes = Counter(attempt.shape for attempt in attempts)
    usual = max(attempts, key=lambda each: (shapes[each.shape], isinstance(each.result, Recording)))
    odd = [attempt for attempt in attempts if attempt.shape != usual.shape and _unlike(usual, attempt)]
    if 3 * len(odd) > len(attempts):
        raise UserError(
            f"The files are not alike: {_described(usual)}, and {_described(odd[0])}. "
            f"Choose one kind with a pattern, such as 'FOLDER/**/{usual.entry.path.name[:3]}*'."
        )
    return odd


def _unlike(usual: Attempt, other: Attempt) -> bool:
    if usual.headless and other.headless:  # a position means the same only in files of one width
        return True
    if not isinstance(usual.result, Recording):
        return False
    if isinstance(other.result, Recording):
        return not _places(usual.result, other.result)
    return {name_key(name) for name in usual.result.channels}.isdisjoint(map(name_key, other.shape))


def _described(attempt: Attempt) -> str:
    columns = counted(len(attempt.shape), "column") if attempt.headless else some(attempt.shape, 5)
    return f"{attempt.entry.name} has {columns}"


def shared_channels(files: list[Recording]) -> tuple[list[str], list[Segment], dict[str, str]]:
    """The channels that all the files have, every segment with just those, and why the other columns are out.

    A channel that only some files had would give their class away.
    """
    first = files[0]
    places = [_places(first, file) for file in files]
    names = [name for name in first.channels if all(name in place for place in places)]
    lone = next((file for file, place in zip(files, places, strict=True) if not place), files[-1])
    require(
        names,
        f"The files share no channel: {first.entry.name} has {some(first.channels)}, and "
        f"{lone.entry.name} has {some(lone.channels)}. Name them alike, or choose files with a pattern.",
    )
    segments: list[Segment] = []
    left_out: dict[str, str] = {}
    for file, place in zip(files, places, strict=True):
        order = [place[name] for name in names]
        left_out |= file.left_out | {
            n: "not in every file" for i, n in enumerate(file.channels) if i not in order
        }
        columns = slice(None) if order == list(range(len(file.channels))) else order
        segments += [
            segment._replace(stretch=replace(segment.stretch, samples=segment.stretch.samples[:, columns]))
            for segment in file.segments
        ]
    return names, segments, {name: why for name, why in left_out.items() if name not in names}


def _places(first: Recording, file: Recording) -> dict[str, int]:
    """Where a file has the first file's channels: by name, else by position if either has no names."""
    keys = {name_key(name): index for index, name in enumerate(file.channels)}
    exact = {name: index for index, name in enumerate(file.channels)}
    places = {
        name: exact.get(name, keys[name_key(name)]) for name in first.channels if name_key(name) in keys
    }
    if (first.named and file.named) or len(places) == len(first.channels) == len(file.channels):
        return places
    if len(first.channels) == len(file.channels):
        return {name: index for index, name in enumerate(first.channels)}
    return {name: index for name, index in places.items() if not name.isdecimal()}
