# Tests on later rows only: each block is scored by a model of the rows before it.
_target_: qexp.evaluation.splitting.protocols.Forward
folds: 5 # test blocks
start: 0.4 # the share of the rows that comes before the first of them
repeats: 1
validation_folds: 5 # one part in this many of the other rows chooses settings; 0 for none
train_rows: null # learn from only this many rows, for a learning curve; the test rows stay the same
