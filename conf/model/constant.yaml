# @package _global_
# Baseline: always answers "fault".
defaults:
  - override /optimizer: none

model:
  _target_: sklearn.dummy.DummyClassifier
  strategy: constant
  constant: 1
