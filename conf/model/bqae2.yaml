# @package _global_
# Quantum autoencoder with a bottleneck of 2 latent qubits.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Bqae
  stages: 1

preprocessing:
  series: plain
  scale: range
