# @package _global_
# Baseline: a true kernel SVM, on the fidelities of a ZZ feature map.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.qsvc.Qsvc
  C: { choose: [1.0, 10.0] }
  bandwidth: { choose: [0.02, 0.1] } # multiplies the components
  landmarks: null # null is every training row up to 4,096 rows, and 512 beyond

preprocessing:
  components: 8
