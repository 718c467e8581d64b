# @package _global_
# SKAB: 34 logs of a water pump rig, under its leaderboard's protocol.
defaults:
  - override /protocol: each_log

dataset:
  _target_: qexp.data.builtin.skab.Skab
  logs: null # such as valve1, [valve2, other] or valve1/0; null is all
  smoothing: 3 # these four are as in dataset=log
  persistence: 9
  lag: 30
  steps: 1

threshold:
  percentile: 99
  margin: null
