# @package _global_
# The classical twin of qae_density: the same method with a Gaussian kernel.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.kernels.DensityAutoencoder
  views: [compressed, range, whitened] # or standardised, given
  kernel: gaussian
  landmarks: 512 # in each view
  most_rows: 20000 # more training rows are thinned at random; null keeps all
