# @package _global_
# Baseline: logistic regression.
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.linear_model.LogisticRegression
  class_weight: balanced
  solver: newton-cg # it forms no matrix of inputs by inputs, which takes minutes on a wide table
  tol: 1.0e-6
  C: { choose: [0.1, 1.0, 10.0, 100.0] }
