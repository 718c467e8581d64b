# @package _global_
# Quantum autoencoder that is trained to leave its dropped qubits at 0.
defaults:
  - override /optimizer: lbfgs

model:
  _target_: qexp.architectures.FidelityAutoencoder
  latent: 1 # kept qubits, 0 to 4; each predicts the other components from one leading component
  scale: 0.1 # radians for each deviation of a component, up to 0.3

optimizer:
  evaluations: 20
  starts: 1

preprocessing:
  scale: whiten
