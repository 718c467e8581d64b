# @package _global_
# Dense classifier.
defaults:
  - override /optimizer: adam

model:
  _target_: qexp.learning.dense.DenseClassifier
  hidden: [8, 8]

preprocessing:
  series: plain
  scale: range
