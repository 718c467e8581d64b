# @package _global_
# Trainable ring layers on the encoded row.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.Qnn
  layers: 2

preprocessing:
  series: plain
