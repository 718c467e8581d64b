# @package _global_
# Kepler light curves from Kaggle, with the published split into training and test stars.
defaults:
  - override /preprocessing: tsfresh
  - override /protocol: holdout

dataset:
  _target_: qexp.data.builtin.kepler.Kepler
