# @package _global_
# Baseline: gradient-boosted trees, from LightGBM.
defaults:
  - override /optimizer: none

model:
  _target_: lightgbm.LGBMClassifier
  # The reference beside every classifier has the first value of each choice.
  n_estimators: 150
  learning_rate: 0.07
  num_leaves: { choose: [31, 6] }
  min_child_samples: { choose: [10, 3, 30] }
  colsample_bytree: { choose: [0.5, 1.0] }
  reg_lambda: 0.1
  n_jobs: 1 # with more, the last digits would depend on the machine
  verbosity: -1
