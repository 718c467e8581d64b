# Loss of phase with probability eta.
defaults:
  - none
  - _self_

channels: [phase_damping]
