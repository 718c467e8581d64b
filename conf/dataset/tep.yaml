# @package _global_
# The Tennessee Eastman process: a healthy run to train on, and runs with faults 1 to 10 to test on.
dataset:
  _target_: qexp.data.builtin.tep.TennesseeEastman
  faults: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10] # the test runs; 0 is a healthy one
  smoothing: 3 # these four are as in dataset=log
  persistence: 9
  lag: 30
  steps: 1

threshold:
  percentile: 99
  margin: null
