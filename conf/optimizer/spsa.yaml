# SPSA: two evaluations a step, for shots and hardware.
_target_: qexp.learning.optimizers.Spsa
iterations: 100
learning_rate: 1.0 # at the first step
perturbation: 0.2 # at the first step
