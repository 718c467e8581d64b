# @package _global_
# Quantum autoencoder with persistent qubits and 4 latent qubits.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Pqae
  stages: 1

preprocessing:
  series: plain
  scale: range
