# No optimiser: for baselines, or to keep the starting weights.
_target_: qexp.learning.optimizers.Untrained
