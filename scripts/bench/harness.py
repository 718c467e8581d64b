"""Checks that contenders agree, and times them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

Run = Callable[[], Any]
"""The work to time. It returns a tuple of finished arrays, which must agree between contenders.

A floor that computes something else returns None.
"""

_SHORTEST, _LONGEST, _REPEATS = 0.1, 0.5, 3
# Seconds for each side of a close race, where the best of two or three runs moves the ratio by a third.
_CLOSE_RACE = 2.0


class Figures(NamedTuple):
    """Our seconds or bytes, and each peer's or floor's by its name."""

    ours: float
    peers: Mapping[str, float]
    note: str = ""


@dataclass(frozen=True)
class Measured:
    """A `Run` that another process has done and timed, so that talking to it is not counted."""

    found: Any
    seconds: float

    def __call__(self) -> Any:
        return self.found


@dataclass(frozen=True)
class Contender:
    """One way to do a case's work.

    Attributes:
        prepare: Given the size, does whatever is not timed.
        most: A slow contender runs at no more than this size, and its time is scaled up.
    """

    name: str
    prepare: Callable[[int], Run]
    most: int | None = None


@dataclass(frozen=True, kw_only=True)
class Goal:
    """A row of the table.

    Attributes:
        target: The lead over the fastest peer that we aim for.
        limit: Instead, the largest multiple of a floor that we accept.
        memory: The figures are peak bytes.
    """

    name: str
    target: float | None = None
    limit: float | None = None
    memory: bool = False

    def measure(self, peers: str) -> Figures:
        """Take the figures. Where there are several peers, only those whose name holds the text run."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Trial(Goal):
    """A case that checks and measures itself, because it runs processes or cannot be repeated."""

    take: Callable[[], Figures]

    def measure(self, peers: str) -> Figures:
        return self.take()


@dataclass(frozen=True, kw_only=True)
class Case(Goal):
    """One workload in this process. A first run, which may compile, is only checked.

    Attributes:
        size: Rows, epochs or whatever else the time is proportional to.
        tolerance: The largest absolute or relative gap between a peer's numbers and ours.
        judge: Instead, checks a peer's numbers against ours, and returns a note for the table.
    """

    size: int
    ours: Callable[[int], Run]
    peers: Sequence[Contender]
    tolerance: float = 1e-9
    judge: Callable[[Any, Any], str] | None = None

    def measure(self, peers: str) -> Figures:
        ours = self.ours(self.size)
        expected = {self.size: ours()}
        least = _SHORTEST if self.limit is None else _CLOSE_RACE
        our_time, times, notes = best_time(ours, least), {}, {}
        for peer in (peer for peer in self.peers if peers.lower() in peer.name.lower()):
            size = min(self.size, peer.most or self.size)
            run = peer.prepare(size)
            name = peer.name + (f" (scaled from {size:,})" if size < self.size else "")
            if (found := run()) is not None:
                if size not in expected:
                    expected[size] = self.ours(size)()
                if self.judge:
                    notes[name] = self.judge(found, expected[size])
                else:
                    agree(found, expected[size], self.tolerance, peer.name)
            seconds = run.seconds if isinstance(run, Measured) else best_time(run, least)
            times[name] = seconds * self.size / size
        return Figures(our_time, times, notes.get(min(times, key=times.__getitem__, default=""), ""))


def agree(theirs: Sequence[Any], ours: Sequence[Any], tolerance: float, peer: str) -> None:
    """Raise unless each of a peer's arrays is ours. It gives None for one that it does not compute."""
    for found, wanted in zip(theirs, ours, strict=True):
        if found is None:
            continue
        np.testing.assert_allclose(found, wanted, tolerance, tolerance, False, f"{peer} disagrees with qexp")


def timed(run: Run) -> tuple[float, Any]:
    """The seconds that one run takes, and what it returns."""
    start = perf_counter()
    found = run()
    return perf_counter() - start, found


def best_time(run: Run, least: float = _SHORTEST) -> float:
    """The shortest of the runs in `least` seconds, and of three unless fewer take half a second."""
    times: list[float] = []
    while sum(times) < (max(_LONGEST, least) if len(times) < _REPEATS else least):
        times.append(timed(run)[0])
    return min(times)
