# @package _global_
# Data re-uploading: each layer loads the row again, three components to a qubit.
defaults:
  - override /optimizer: adam_until_flat

model:
  _target_: qexp.architectures.Reuploading
  layers: 5
  measured: all # the qubits that are read: first, half or all
  class_weight: balanced # all classes count alike in the loss; with null, all rows do
