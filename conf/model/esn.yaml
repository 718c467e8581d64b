# @package _global_
# The classical twin of qrnn: an echo-state network with a read-out of the same size.
defaults:
  - override /optimizer: lbfgs_once

model:
  _target_: qexp.architectures.EchoState
  units: 5
  radius: 0.9 # the largest size of an eigenvalue of the connections among the units
  gain: 3.0 # the largest weight from the sample to a unit
  steps: 64 # a longer series is averaged down to this many
  windows: 16 # the read-out sees each unit's mean in this many windows of the steps
  penalty: 0.003 # on the squares of the read-out's weights
  draw: 0 # seeds the numbers of the recurrent step
  class_weight: balanced # all classes count alike in the loss; with null, all rows do

preprocessing: # the samples in their order, as they are
  features: samples
  scaler: none
  reducer: none
