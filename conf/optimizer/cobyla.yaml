# COBYLA, which needs no gradient.
_target_: qexp.learning.optimizers.Cobyla
evaluations: 200
step: 1.0 # the first change in each weight
