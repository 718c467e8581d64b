# @package _global_
# V1's circuit with a learnt input map and prototypes.
defaults:
  - override /optimizer: lbfgs

model:
  _target_: qexp.architectures.QsvmRqnnAdaptive
  timesteps: 4 # T, which must divide the components
  layers: 2 # L
  penalty: { choose: [0.003, 0.02, 0.0003] } # L2, towards a nearest-centroid classifier
  scale: 0.15 # radians for each deviation of a component, up to 0.5; larger needs fewer shots

optimizer:
  evaluations: 40
  starts: 1

preprocessing:
  scale: whiten
