# @package _global_
# CWRU bearings, windows of the raw recordings at 12 kHz: healthy against 0.007 in defects at four loads.
dataset:
  _target_: qexp.data.builtin.cwru_raw.CwruRaw
  faults: [105, 106, 107, 108, 118, 119, 120, 121, 130, 131, 132, 133] # also 170, 186, 198, 210, 223, 235
  window: 1024 # samples in a window
  step: null # samples from one window's start to the next; null is a whole window
  overlap: null # instead of step, the share of a window that the next repeats, such as 0.5

protocol:
  folds: 4
