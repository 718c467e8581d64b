# @package _global_
# Quantum autoencoder that is trained to leave its dropped qubits at 0.
defaults:
  - override /optimizer: adam

model:
  _target_: qexp.architectures.FidelityAutoencoder
  latent: 1
  layers: 1
  scale: 0.2

preprocessing:
  scale: whiten
