# All six channels.
defaults:
  - none
  - _self_

channels: [bit_flip, phase_flip, bit_phase_flip, depolarizing, amplitude_damping, phase_damping]
