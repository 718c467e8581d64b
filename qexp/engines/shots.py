"""Honest sampling: frequencies from a finite number of shots."""

import numpy as np

from qexp.arrays import Floats


class Shots:
    """A stream of samples: each call draws new ones, and the same seed gives the same stream.

    An engine keeps one for all its programs, since two streams with one seed repeat each other.

    Args:
        shots: Samples for each circuit; None leaves the probabilities exact.
        seed: Hashed by `SeedSequence`, so that consecutive seeds are independent; None is a fresh one.
    """

    def __init__(self, shots: int | None, seed: int | None) -> None:
        self.shots = shots
        self._generator = np.random.default_rng(np.random.SeedSequence(seed))

    def sample(self, probabilities: Floats) -> Floats:
        """(..., outcomes) multinomial frequencies for (..., outcomes) probabilities."""
        if self.shots is None:
            return probabilities
        # Rounding leaves probabilities just below 0 and sums just above 1, and NumPy refuses both.
        kept = np.maximum(probabilities, 0)
        kept /= kept.sum(axis=-1, keepdims=True)
        return self._generator.multinomial(self.shots, kept) / self.shots
