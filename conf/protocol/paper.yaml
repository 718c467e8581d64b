# LEAKS: resamples before it splits and chooses on test rows. Only for comparison with published tables.
_target_: qexp.evaluation.splitting.protocols.Paper
folds: 5 # one part in this many is tested
repeats: 5
