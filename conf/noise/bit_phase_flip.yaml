# Y with probability eta.
defaults:
  - none
  - _self_

channels: [bit_phase_flip]
