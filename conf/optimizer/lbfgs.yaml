# L-BFGS, the best of several starts.
_target_: qexp.learning.optimizers.Lbfgs
evaluations: 100 # of the loss and its gradient, for each start
starts: 3
spread: 1.0 # each later start moves every weight by up to this
