# @package _global_
# A support vector machine on the fidelity or projected kernel of a feature map of your choice.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.kernels.KernelSvm
  feature_map: # a FeatureMap, or a function that returns a circuit with a parameter for each component
    _target_: qexp.learning.kernels.ZZ
  kernel: fidelity # or projected
  C: { choose: [1.0, 10.0] }
  gamma_factor: 1.0 # scales the projected kernel's gamma
  class_weight: balanced # or null
  landmarks: null # null is every training row up to 4,096 rows, and 512 beyond

preprocessing:
  components: 8
