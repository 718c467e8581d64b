# The envelope spectrum of each series or window at a machine's defect frequencies and their harmonics.
defaults:
  - auto
  - _self_

_target_: qexp.preprocessing.vibration.EnvelopePreprocessing
frequencies: ??? # in Hz, such as [81.1,118.9]
harmonics: 3 # how many multiples of each frequency are measured
band: null # the lowest and highest Hz of the ringing; null is all above the highest harmonic
tolerance: 0.02 # the share by which a peak may miss its frequency
