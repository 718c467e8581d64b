# @package _global_
# Quantum autoencoder with persistent qubits and 2 latent qubits.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Pqae
  stages: 2

preprocessing:
  series: plain
  scale: range
