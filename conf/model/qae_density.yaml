# @package _global_
# Closed-form quantum autoencoder that sees every input and learns from normal rows alone.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.kernels.DensityAutoencoder
  views: [compressed, range, whitened] # or standardised, given
  kernel: fidelity # a circuit for each row and landmark; projected needs three for each row and view
  landmarks: null # in each view; null is 512, or 16 with shots, noise or a device
  qubits: null # null is 8, or 5 with shots, noise or a device
  layers: null # null gives every input an angle
  shots: null # the fit allows for the noise of this many; null takes engine.shots
  most_rows: 20000 # more training rows are thinned at random; null keeps all
