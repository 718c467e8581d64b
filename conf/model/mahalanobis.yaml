# @package _global_
# Anomaly baseline: Mahalanobis distance from the normal rows.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.baselines.Mahalanobis
