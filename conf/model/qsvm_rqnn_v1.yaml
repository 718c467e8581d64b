# @package _global_
# Recurrent similarity with each class centroid.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.QsvmRqnnV1
  timesteps: 4 # T, which must divide the components
  layers: 2 # L
  gate_order: listed # or product: the paper's equations read as operator products

preprocessing:
  series: plain
