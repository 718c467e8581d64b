# @package _global_
# Recurrent circuit with memory qubits, for series; with control=untrained it is a reservoir.
defaults:
  - override /optimizer: lbfgs_once
  - override /engine: batched # which reads every step in one run

model:
  _target_: qexp.architectures.Qrnn
  memory: 4 # qubits that are never reset, beside the one that takes each sample
  layers: 1 # of the block that every step applies
  steps: 64 # a longer series is averaged down to this many
  windows: 16 # the read-out sees each qubit's mean in this many windows of the steps
  penalty: 0.003 # on the squares of the read-out's weights
  draw: 0 # seeds the numbers of the recurrent step
  class_weight: balanced # all classes count alike in the loss; with null, all rows do

preprocessing: # the samples in their order, as they are
  features: samples
  scaler: none
  reducer: none
