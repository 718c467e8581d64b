# @package _global_
# Convolution and pooling on the encoded row.
defaults:
  - override /resampling: qsmote

model:
  _target_: qexp.architectures.Qcnn

preprocessing:
  series: plain
