# @package _global_
# Dense autoencoder with 2 latent units.
defaults:
  - override /optimizer: adam

model:
  _target_: qexp.learning.dense.DenseAutoencoder
  latent: 2

preprocessing:
  series: plain
  scale: range
