# @package _global_
# Quantum kernel classifier that sees every input and learns its measure of similarity.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.kernels.AdaptiveKernelClassifier
  views: [columns, directions, whitened, steps]
  kernel: fidelity # a circuit for each row and landmark; projected needs three for each row and view
  landmarks: null # in each view; null is 256, or 16 with shots, noise or a device
  qubits: null # null is 8, or 5 with shots, noise or a device
  layers: null # null gives every input an angle
  shots: null # the fit allows for the noise of this many; null takes engine.shots
  most_rows: 20000 # more training rows are thinned at random; null keeps all
