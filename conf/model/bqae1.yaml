# @package _global_
# Quantum autoencoder with a bottleneck of 1 latent qubit.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Bqae
  stages: 2

preprocessing:
  series: plain
  scale: range
