# holdout for data with test rows of its own, forward for a healthy log, and otherwise cv.
_target_: qexp.evaluation.splitting.protocols.Auto
folds: 5
repeats: 1
validation_folds: 5 # one part in this many of the other rows chooses settings; 0 for none
train_rows: null # learn from only this many rows, for a learning curve; the test rows stay the same
