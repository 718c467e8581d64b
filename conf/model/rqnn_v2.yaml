# @package _global_
# Recurrent, scored by a softmax of two qubits.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.RqnnV2
  timesteps: 4 # T, which must divide the components
  layers: 2 # L
  gate_order: listed # or product: the paper's equations read as operator products

preprocessing:
  series: plain
