# @package _global_
# Baseline: RBF support vector machine.
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.svm.SVC
  class_weight: balanced
  C: { choose: [1.0, 10.0, 100.0] }
  gamma: { choose: [scale, 0.03] }
