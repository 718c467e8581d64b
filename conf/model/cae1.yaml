# @package _global_
# Dense autoencoder with 1 latent unit.
defaults:
  - override /optimizer: adam

model:
  _target_: qexp.learning.dense.DenseAutoencoder
  latent: 1

preprocessing:
  series: plain
  scale: range
