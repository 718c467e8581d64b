# Copies of minority rows.
_target_: imblearn.over_sampling.RandomOverSampler
