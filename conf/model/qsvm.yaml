# @package _global_
# Fidelity with each class centroid; no weights.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.Qsvm

preprocessing:
  series: plain
