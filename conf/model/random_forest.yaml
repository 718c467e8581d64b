# @package _global_
# Baseline: random forest.
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.ensemble.RandomForestClassifier
  class_weight: balanced
  n_estimators: 100
  min_samples_leaf: { choose: [1, 5] }
