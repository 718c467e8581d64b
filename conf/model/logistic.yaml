# @package _global_
# Baseline: logistic regression.
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.linear_model.LogisticRegression
  class_weight: balanced
  solver: newton-cholesky
  C: { choose: [0.1, 1.0, 10.0, 100.0] }
