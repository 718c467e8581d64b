# @package _global_
# Entangling layers on the row as amplitudes.
defaults:
  - override /optimizer: adam_until_flat

model:
  _target_: qexp.architectures.CircuitCentric
  layers: 5
  copies: 2 # registers that hold the row
  class_weight: balanced # all classes count alike in the loss; with null, all rows do
