# @package _global_
# Quantum autoencoder with persistent qubits and 8 latent qubits.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Pqae
  stages: 0

preprocessing:
  series: plain
  scale: range
