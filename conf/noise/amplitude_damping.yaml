# Decay from 1 to 0 with probability eta.
defaults:
  - none
  - _self_

channels: [amplitude_damping]
