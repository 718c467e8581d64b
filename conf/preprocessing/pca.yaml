# Impute, scale and reduce with PCA, all fitted on training rows.
_target_: qexp.preprocessing.reduction.Reduction
features: auto # of a series or window: auto, samples, statistics or tsfresh
select: false # keep only the features that are relevant to the training labels
fdr_level: 0.05 # the selection's false discovery rate
fewest_features: 20 # the best by p-value make the selection up to this number
scaler: standard # before PCA: standard or minmax
components: 8
scale: first # after PCA: first (by the first component's deviation), whiten, range (to [-pi, pi]) or none
