# @package _global_
# Recurrent, scored by P(000) and P(111).
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.RqnnV1
  timesteps: 4 # T, which must divide the components
  layers: 2 # L
  gate_order: listed # or product: the paper's equations read as operator products

preprocessing:
  series: plain
