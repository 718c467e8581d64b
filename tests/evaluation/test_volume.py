import numpy as np
import pytest

from qexp.evaluation.scores.volume import vus_pr


def by_definition(faulty, scores, window):
    """One margin, one threshold and one row at a time."""
    rows = range(len(faulty))
    starts = [row for row in rows if faulty[row] and (row == 0 or not faulty[row - 1])]
    ends = [row for row in rows if faulty[row] and (row == rows[-1] or not faulty[row + 1])]
    areas = []
    for width in range(window + 1):
        credit, spans = faulty.astype(float), []
        for start, end in zip(starts, ends, strict=True):
            for row in rows:
                if 0 < (away := max(start - row, row - end)) <= width // 2:
                    credit[row] = min(credit[row] + np.sqrt(1 - away / width), 1)
            if spans and start - width // 2 <= spans[-1][1]:
                spans[-1][1] = end + width // 2
            else:
                spans.append([max(start - width // 2, 0), end + width // 2])
        area = before = 0
        for rank in np.linspace(0, len(scores) - 1, 250).astype(int):
            alarms = scores >= np.sort(scores)[::-1][rank]
            hits, positives = credit @ alarms, credit @ (alarms | faulty)
            noticed = np.mean([alarms[first : last + 1].any() for first, last in spans])
            recall = min(hits / ((faulty.sum() + positives) / 2), 1) * noticed
            area, before = area + (recall - before) * hits / alarms.sum(), recall
        areas.append(area)
    return np.mean(areas)


@pytest.mark.parametrize("decimals", [0, 6])
@pytest.mark.parametrize("faults", [[(0, 4), (9, 12), (16, 17), (390, 400)], [(150, 200)]])
def test_it_follows_the_definition_with_ties_and_with_faults_that_are_close_or_at_an_end(faults, decimals):
    faulty = np.zeros(400, bool)
    for start, stop in faults:
        faulty[start:stop] = True
    scores = (np.roll(faulty, 3) * 1.5 + np.random.default_rng(0).normal(size=400)).round(decimals)
    assert vus_pr(faulty, scores, 9) == pytest.approx(by_definition(faulty, scores, 9), abs=1e-12)
