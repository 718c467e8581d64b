# @package _global_
# Anomaly baseline: isolation forest.
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.ensemble.IsolationForest
  n_estimators: 100
