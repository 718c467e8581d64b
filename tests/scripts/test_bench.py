"""The benchmark harness, on a clock of our own."""

from functools import partial

import numpy as np
import pytest

from scripts.bench import harness
from scripts.bench.harness import Case, Contender
from scripts.bench.table import Row, markdown


@pytest.fixture
def worker(monkeypatch):
    """`worker(seconds)` takes that long for each row, after a slow first run."""
    now = [0.0]
    monkeypatch.setattr(harness, "perf_counter", lambda: now[0])

    def prepare(seconds, size, error=0.0):
        compiling = [100.0]

        def run():
            now[0] += seconds * size + (compiling.pop() if compiling else 0)
            return (np.arange(size) + error,)

        return run

    return lambda seconds, **options: partial(prepare, seconds, **options)


def test_the_lead_is_over_the_fastest_peer_scaled_and_without_compile_time(worker):
    peers = [Contender("slow", worker(0.5)), Contender("sampled", worker(0.03), most=10)]
    case = Case(name="toy", size=100, ours=worker(0.001), peers=peers, target=40)
    figures = case.measure("")
    assert figures.peers == pytest.approx({"slow": 50, "sampled (scaled from 10)": 3})
    row = Row.of("suite", case, figures)
    assert row.lead == pytest.approx(30)
    assert "40x faster: MISSED" in markdown([row])


def test_a_peer_with_other_numbers_stops_the_benchmark(worker):
    case = Case(name="toy", size=4, ours=worker(0.1), peers=[Contender("wrong", worker(0.1, error=1e-6))])
    with pytest.raises(AssertionError, match="wrong disagrees with qexp"):
        case.measure("")
