# @package _global_
# Dense autoencoder with 8 latent units.
defaults:
  - override /optimizer: adam

model:
  _target_: qexp.learning.dense.DenseAutoencoder
  latent: 8

preprocessing:
  series: plain
  scale: range
