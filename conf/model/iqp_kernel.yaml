# @package _global_
# An SVM on the fidelities of an IQP feature map, with a qubit for each component.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.standard_kernels.IqpKernelSvm
  repeats: 1 # of the feature map
  zz: every # the repeats that have ZZ gates; first gives the circuit that the benchmark paper ran
  C: { choose: [1.0, 10.0] }
  class_weight: balanced # all classes count alike in the loss; with null, all rows do
  landmarks: null # rows that each row is compared with; by default all, up to 4,096
