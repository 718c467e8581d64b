"""VUS-PR, the measure by which the TSB-AD benchmark ranks detectors (Paparrizos and others, 2022)."""

import numpy as np

from qexp.arrays import Floats

_THRESHOLDS = 250


def vus_pr(faulty: np.ndarray, scores: Floats, window: int) -> float:
    """The volume under the precision-recall surface: average precision that forgives a near miss.

    Each fault is given a margin in which an alarm counts in part, and recall is multiplied by the share
    of the faults that have any alarm. The result is the mean over all widths of margin up to `window`.

    Args:
        faulty: (rows,) in time order, with at least one fault.
        scores: (rows,) that rise with oddness.
        window: The widest margin, in rows. Half of it lies on each side of a fault.

    Example:
        >>> faulty = np.arange(1000) // 100 == 5
        >>> vus_pr(faulty, 1.0 * faulty, 20), round(vus_pr(faulty, np.roll(1.0 * faulty, 5), 20), 2)
        (1.0, 0.95)
    """
    edges = np.flatnonzero(np.diff(faulty, prepend=False, append=False))
    starts, stops = edges[::2], edges[1::2]
    thresholds = np.sort(scores)[::-1][np.linspace(0, len(scores) - 1, _THRESHOLDS).astype(int)]
    first_alarm = np.searchsorted(-thresholds, -scores)

    def reached(first: np.ndarray, weights: Floats | None = None) -> Floats:
        """(thresholds,) the total weight of what raises an alarm at each."""
        return np.bincount(first, weights, _THRESHOLDS).cumsum()

    alarms, hits, areas = reached(first_alarm), reached(first_alarm[faulty]), []
    for width in range(window + 1):
        credit = _credit(faulty, starts, stops, width)
        near = np.flatnonzero(credit)
        near_hits = reached(first_alarm[near], credit[near])
        recall = np.minimum((hits + near_hits) / (faulty.sum() + near_hits / 2), 1)
        # Faults whose margins overlap count as one.
        apart = starts[1:] - stops[:-1] >= 2 * (width // 2)
        firsts = np.maximum(starts[np.append(True, apart)] - width // 2, 0)
        lasts = stops[np.append(apart, True)] + width // 2
        noticed = np.array([first_alarm[a:b].min() for a, b in zip(firsts, lasts, strict=True)])
        recall *= reached(noticed) / len(noticed)
        areas.append(np.diff(recall, prepend=0) @ ((hits + near_hits) / alarms))
    return float(np.mean(areas))


def _credit(faulty: np.ndarray, starts: np.ndarray, stops: np.ndarray, width: int) -> Floats:
    """(rows,) how much an alarm on a healthy row counts, with margins of this width."""
    distances = np.arange(1, width // 2 + 1)
    rows = np.concatenate([starts[:, None] - distances, stops[:, None] - 1 + distances])
    shares = np.broadcast_to(np.sqrt(1 - distances / max(width, 1)), rows.shape)
    inside = (rows >= 0) & (rows < len(faulty))
    return np.bincount(rows[inside], shares[inside], len(faulty)).clip(max=1) * ~faulty
