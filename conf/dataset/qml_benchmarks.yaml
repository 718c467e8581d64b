# @package _global_
# The synthetic sets of "Better than classical?", with their published split.
defaults:
  - override /protocol: holdout

dataset:
  _target_: qexp.data.builtin.qml_benchmarks.QmlBenchmark
  name: two_curves_4d # linearly_separable, hidden_manifold or two_curves, with 2 to 20 features
