# Our Numba simulator: exact, vectorised over rows, with adjoint gradients.
_target_: qexp.engines.BatchedEngine
shots: null  # samples for each circuit; null gives exact probabilities
zne: null    # odd factors by which to fold gates for zero-noise extrapolation, such as [1,3,5]
