# @package _global_
# Simulated light curves, some with a planet's transits. Needs no files.
defaults:
  - override /preprocessing: tsfresh

dataset:
  _target_: qexp.data.simulated.Transits
  rows: 300 # stars
  samples: 400 # length of each curve
  planet_share: 0.1 # share of the stars with a planet
  depth: 4.0 # typical depth of a transit, in standard deviations of the noise
  seed: 0 # of the simulation; the experiment's seed leaves the data alone
