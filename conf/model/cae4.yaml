# @package _global_
# Dense autoencoder with 4 latent units.
defaults:
  - override /optimizer: adam

model:
  _target_: qexp.learning.dense.DenseAutoencoder
  latent: 4

preprocessing:
  series: plain
  scale: range
