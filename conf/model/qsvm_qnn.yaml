# @package _global_
# Ring layers on the two qsvm scores.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.Qnn
  similarity: true
  layers: 2

preprocessing:
  series: plain
