# @package _global_
# The classical twin of qkernel_adaptive: the same method with a Gaussian kernel.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.kernels.AdaptiveKernelClassifier
  views: [columns, directions, whitened, steps]
  kernel: gaussian
  landmarks: 256 # in each view
  most_rows: 20000 # more training rows are thinned at random; null keeps all
