# One split with no leakage: the published one, if there is one.
_target_: qexp.evaluation.protocols.Holdout
folds: 5 # one part in this many is tested
repeats: 1
