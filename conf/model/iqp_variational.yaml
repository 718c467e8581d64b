# @package _global_
# Entangling layers on an IQP feature map, with a qubit for each component.
defaults:
  - override /optimizer: adam_until_flat

model:
  _target_: qexp.architectures.IqpVariational
  layers: 5
  repeats: 1 # of the feature map
  zz: every # the repeats that have ZZ gates; first gives the circuit that the benchmark paper ran
  class_weight: balanced # all classes count alike in the loss; with null, all rows do
