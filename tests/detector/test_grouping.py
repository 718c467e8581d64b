"""Alarms become events: by hysteresis, whatever the chunks, and across the files of snapshots."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from qexp.detector.events import EventFinder, Hysteresis, Scored


def scored(scores, begins, machines, rule, dead=None):
    results = {"score": scores, "drivers": np.full(len(scores), "a; b", object)}
    positions = {int(code): np.flatnonzero(machines == code) for code in np.unique(machines)}
    faults = {("c", "dead"): dead} if dead is not None and dead.any() else {}
    return Scored({}, results, scores > 1, begins, positions, rule, pd.DataFrame(), faults=faults)


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(0, 4))
def test_events_and_their_order_do_not_depend_on_the_chunks(seed, size, lull):
    rng, rule = np.random.default_rng(seed), Hysteresis(lull, release=0.8)
    scores, begins, machines = rng.random(90) * 1.3, rng.random(90) < 0.1, rng.integers(2, size=90)
    dead = rng.random(90) < 0.2

    def found(size):
        finder, events = EventFinder(), []
        for part in (slice(start, start + size) for start in range(0, 90, size)):
            events += finder.add(scored(scores[part], begins[part], machines[part], rule, dead[part]))
        return [
            (e.kind, e.machine, e.first, e.last, e.alarms, e.peak_row, e.drivers)
            for e in events + finder.ongoing()
        ]

    whole = found(90)
    assert found(size) == whole
    own = np.flatnonzero(machines == 0)
    firsts, lasts = rule.spans(scores[own] > 1, begins[own], scores[own])
    assert [e[2:4] for e in whole if e[:2] == ("machine", 0)] == list(
        zip(own[firsts], own[lasts], strict=True)
    )
    assert sum(event[4] for event in whole if event[0] == "data") == dead.sum()


def test_a_score_that_flickers_about_the_threshold_is_one_event():
    rng, rule = np.random.default_rng(0), Hysteresis.of(9, typical=0, threshold=1)
    scores = rng.normal(0, 0.05, 3000)
    scores[500:2000] += 0.9 + 0.15 * np.sin(np.arange(1500) / 15)
    assert len(Hysteresis(rule.lull).spans(scores > 1)[0]) > 10
    assert len(rule.spans(scores > 1, scores=scores)[0]) == 1


def test_a_score_that_stays_high_does_not_hide_the_next_fault():
    scores = np.full(2000, 0.9)
    scores[[100, 1500]] = 5
    assert Hysteresis.of(9, typical=0, threshold=1).spans(scores > 1, scores=scores)[0].tolist() == [
        100,
        1500,
    ]
