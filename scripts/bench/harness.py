"""Checks that contenders agree, times them, and ranks the cases by our lead."""

import math
import platform
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

Run = Callable[[], Any]
"""The work to time. It returns a tuple of finished arrays, which must agree between contenders."""

_SECONDS, _REPEATS = 0.3, 3
_console = Console(width=150, highlight=False, markup=False)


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
class Case:
    """One workload.

    Attributes:
        size: Rows, epochs or whatever else the time is proportional to.
        target: The lead over the fastest peer that we aim for.
        tolerance: The largest absolute or relative gap between a peer's numbers and ours.
    """

    name: str
    size: int
    ours: Callable[[int], Run]
    peers: Sequence[Contender]
    target: float | None = None
    tolerance: float = 1e-9


@dataclass(frozen=True)
class Result:
    """Our seconds on a case, and each peer's by its name."""

    case: Case
    ours: float
    peers: dict[str, float]

    @property
    def lead(self) -> float:
        """How many times faster we are than the fastest peer."""
        return min(self.peers.values()) / self.ours


def best_time(run: Run) -> float:
    """The shortest of three runs or more; of one, where that takes over five seconds."""
    times: list[float] = []
    while sum(times) < _SECONDS or (len(times) < _REPEATS and times[0] < 5):
        start = perf_counter()
        run()
        times.append(perf_counter() - start)
    return min(times)


def measure(case: Case, *, peers: str = "") -> Result:
    """Time us and each peer whose name holds the text. A first run, which may compile, is only checked."""
    _console.print(case.name, style="bold")
    ours = case.ours(case.size)
    expected = {case.size: ours()}
    our_time, times = best_time(ours), {}
    for peer in case.peers:
        if peers.lower() not in peer.name.lower():
            continue
        size = min(case.size, peer.most or case.size)
        if size not in expected:
            expected[size] = case.ours(size)()
        run = peer.prepare(size)
        for theirs, wanted in zip(run(), expected[size], strict=True):
            message = f"{peer.name} disagrees with qexp on {case.name}"
            np.testing.assert_allclose(theirs, wanted, case.tolerance, case.tolerance, False, message)
        name = peer.name + (f" (scaled from {size:,})" if size < case.size else "")
        times[name] = best_time(run) * case.size / size
        _console.print(f"  {_milliseconds(times[name]):>14}  {name}")
    _console.print(f"  {_milliseconds(our_time):>14}  qexp")
    return Result(case, our_time, times)


def report(results: Sequence[Result]) -> None:
    """Print the cases, those with the smallest lead first."""
    title = f"One {platform.machine()} core, float64, best of several runs, compile time left out"
    table = Table("Case", "qexp", "Fastest peer", "Its time", "Lead", "Target", title=title)
    for result in sorted((result for result in results if result.peers), key=lambda result: result.lead):
        target, (name, time) = result.case.target, min(result.peers.items(), key=lambda item: item[1])
        verdict = f"{target:g}x {'met' if result.lead >= target else 'MISSED'}" if target else ""
        times = _milliseconds(result.ours), name, _milliseconds(time)
        table.add_row(result.case.name, *times, f"{result.lead:,.1f}x", verdict)
    _console.print(table)


def _milliseconds(seconds: float) -> str:
    decimals = max(0, 2 - math.floor(math.log10(1000 * seconds)))
    return f"{1000 * seconds:,.{decimals}f} ms"
