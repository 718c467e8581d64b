# Your own Kraus operators, which act with probability eta.
defaults:
  - none
  - _self_

strengths: [0, 1]
kraus: ??? # such as [[[1, 0], [0, 0.8]], [[0, 0.6], [0, 0]]]; write a complex entry as "0.6j"
