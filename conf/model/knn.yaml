# @package _global_
# Anomaly baseline: mean distance to the nearest normal rows.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.baselines.NearestNeighbours
  neighbours: 5
  most_rows: 30000 # a larger training set is sampled down to this
