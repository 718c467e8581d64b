# Cross-validation with no leakage.
_target_: qexp.evaluation.protocols.CrossValidation
folds: 5
repeats: 1
