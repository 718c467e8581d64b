# @package _global_
# Anomaly baseline for logs: the error of a ridge regression that forecasts each sensor from its own past.
defaults:
  - override /optimizer: none

model:
  _target_: qexp.learning.baselines.Forecast
