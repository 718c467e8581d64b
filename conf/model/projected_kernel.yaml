# @package _global_
# An SVM on each qubit's X, Y and Z after a spin chain, coupled by the components, has evolved.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.standard_kernels.ProjectedKernelSvm
  time: { choose: [0.1, 0.01] } # of the evolution, for each component
  trotter_steps: 3
  gamma_factor: 1.0 # multiplies the Gaussian kernel's gamma
  C: { choose: [10.0, 100.0] }
  class_weight: balanced # all classes count alike in the loss; with null, all rows do
  landmarks: null # rows that each row is compared with; by default all, up to 4,096
