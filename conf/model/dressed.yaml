# @package _global_
# A circuit between two trainable classical layers, with a qubit for each component.
defaults:
  - override /optimizer: adam_until_flat

model:
  _target_: qexp.architectures.Dressed
  layers: 5
  class_weight: balanced # all classes count alike in the loss; with null, all rows do
