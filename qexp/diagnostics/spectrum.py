"""The frequencies that a trained circuit's output can have in its input angles.

Where an input turns Pauli rotations by `slope * input`, the output is a sum of sines whose frequencies are
the sums of those slopes, each taken with the sign -1, 0 or 1 (Schuld, Sweke and Meyer, arXiv 2008.08605).
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from qexp.architectures import Blueprint
from qexp.architectures.base import Context
from qexp.architectures.hybrid import Hybrid
from qexp.arrays import Floats
from qexp.diagnostics.circuits import input_angles
from qexp.engines import BatchedEngine
from qexp.engines.reading.parsing import parse
from qexp.engines.shift import slotted
from qexp.learning.scorers import Scorer, Trained, padded

_MOST_LISTED = 1001
_SWEPT_INPUTS, _SWEPT_ROWS, _SWEPT_POINTS = 8, 4, 512


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A trained circuit whose angles are linear in its inputs.

    Attributes:
        slopes: Those of the rotations that each input turns, by the input's place among the circuit's.
            An input that is the same for all rows, such as a class's centroid, is left out.
    """

    trained: Trained
    network: Blueprint
    slopes: dict[int, Floats]

    @classmethod
    def of(cls, scorer: Scorer, rows: Floats) -> Self | None:
        """None unless the scorer reads its output from circuits that share one such spectrum."""
        members = scorer.networks()
        if not members or members[0].reconstructs:
            return None
        network = members[0].network
        assert isinstance(network, Blueprint)
        if network.feed.own_circuits() or (len(members) > 1 and isinstance(network, Hybrid)):
            return None
        parsed = [parse(circuit, network.inputs, ()) for circuit in scorer.circuits()]
        if any(each.columns is not None for each in parsed):
            return None
        first, *others = (slotted(each.gates) for each in parsed)
        if not all(np.array_equal(other.slope, first.slope) for other in others):
            return None
        varying = np.ptp(cls(members[0], network, {})._all_angles(rows), axis=0) > 0
        used = [place for place in np.unique(first.parameter).tolist() if varying[place]]
        slopes = {place: np.abs(first.slope[first.parameter == place]) for place in used}
        return cls(members[0], network, slopes) if slopes else None

    def angles(self, rows: Floats) -> Floats:
        """(rows, components) -> (rows, inputs in `slopes`)."""
        return self._all_angles(rows)[:, list(self.slopes)]

    def frequencies(self, place: int) -> Floats | None:
        """Those of one input, in rising order; None if they are too many to list."""
        found = np.zeros(1)
        for slope in self.slopes[place]:
            sums = np.add.outer(found, [-slope, 0, slope]).ravel()
            found = sums[np.unique(sums.round(9), return_index=True)[1]]
            if len(found) > _MOST_LISTED:
                return None
        return found

    def amplitudes(self, rows: Floats) -> tuple[Floats, Floats]:
        """Frequencies from 0 upwards, and the amplitude that the circuit's measured values have at each.

        Some inputs, evenly spaced from the last, are each swept while the others stay at one of the first
        rows. The amplitude is the root mean square over those inputs and rows.
        """
        places = list(self.slopes)[:: -ceil(len(self.slopes) / _SWEPT_INPUTS)]
        step = np.pi / (1.25 * max(self.slopes[place].sum() for place in places))
        program, readout = (
            self.network.program(BatchedEngine()),
            replace(self.network.readout, link="identity"),
        )
        weights, window = self.trained.weights[: len(self.network.weights)], np.hanning(_SWEPT_POINTS)
        powers = []
        for place in places:
            for row in self._all_angles(rows[:_SWEPT_ROWS]):
                angles = np.tile(row, (_SWEPT_POINTS, 1))
                angles[:, place] = step * np.arange(_SWEPT_POINTS)
                values = readout.read(program.bind(angles), weights, 1)
                waves = np.fft.rfft(values * window[:, None], 4 * _SWEPT_POINTS, axis=0) / window.sum()
                powers.append(np.mean(np.abs(waves) ** 2, axis=1))
        return 2 * np.pi * np.fft.rfftfreq(4 * _SWEPT_POINTS, step), np.sqrt(np.mean(powers, axis=0))

    def _all_angles(self, rows: Floats) -> Floats:
        trained = self.trained
        context = Context(BatchedEngine(), trained.encoding, trained.centroids)
        encoded = self.network.encode(padded(rows, trained.centroids.shape[1]), context)
        return input_angles(self.network, context, encoded, trained.weights)
