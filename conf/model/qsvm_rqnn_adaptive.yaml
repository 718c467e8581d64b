# @package _global_
# V1's circuit with a learnt input map and prototypes.
defaults:
  - override /optimizer: lbfgs

model:
  _target_: qexp.architectures.QsvmRqnnAdaptive
  timesteps: 4 # T, which must divide the components
  layers: 2 # L
  penalty: { choose: [1e-4, 1e-3, 1e-2] }

preprocessing:
  scale: whiten
