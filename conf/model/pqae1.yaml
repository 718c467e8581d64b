# @package _global_
# Quantum autoencoder with persistent qubits and 1 latent qubit.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Pqae
  stages: 3

preprocessing:
  series: plain
  scale: range
