# @package _global_
# Convolution and pooling on the two qsvm scores.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.Qcnn
  similarity: true

preprocessing:
  series: plain
