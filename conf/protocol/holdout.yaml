# One split with no leakage: the published one, if there is one.
_target_: qexp.evaluation.splitting.protocols.Holdout
folds: 5 # one part in this many is tested
repeats: 1
validation_folds: 5 # one part in this many of the other rows chooses settings; 0 for none
train_rows: null # learn from only this many rows, for a learning curve; the test rows stay the same
