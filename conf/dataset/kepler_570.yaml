# @package _global_
# The 570 Kepler light curves of the published test file, 5 of them with a planet.
defaults:
  - override /preprocessing: tsfresh

dataset:
  _target_: qexp.data.builtin.kepler.Kepler570
