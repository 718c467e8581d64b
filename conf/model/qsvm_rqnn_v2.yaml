# @package _global_
# Recurrent, on each segment's overlaps with the centroids.
defaults:
  - override /resampling: qsmote
  - override /encoding: arccos

model:
  _target_: qexp.architectures.QsvmRqnnV2
  timesteps: 4 # T, which must divide the components
  layers: 2 # L
  gate_order: listed # or product: the paper's equations read as operator products

preprocessing:
  series: plain
