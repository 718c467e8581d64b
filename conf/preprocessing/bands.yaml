# The power of each series or window in frequency bands, in decibels.
defaults:
  - auto
  - _self_

_target_: qexp.preprocessing.vibration.BandPreprocessing
bands: 16 # how many equal bands, or their edges in Hz, such as [10,500,2000]
