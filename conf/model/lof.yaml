# @package _global_
# Anomaly baseline: local outlier factor.
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.neighbors.LocalOutlierFactor
  n_neighbors: 20
