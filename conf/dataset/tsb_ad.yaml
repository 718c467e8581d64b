# @package _global_
# A series of the TSB-AD benchmark: train on its healthy start, test on the rest. You fetch the archive yourself.
dataset:
  _target_: qexp.data.builtin.tsb_ad.TsbAd
  name: 001_NAB # the beginning of a file's name, anywhere under the data folder's tsb_ad/
  smoothing: 3 # these four are as in dataset=log
  persistence: 9
  lag: 30
  steps: 1

threshold:
  percentile: 99
  margin: null
