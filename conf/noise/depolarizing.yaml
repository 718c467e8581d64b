# X, Y and Z, each with probability eta/3.
defaults:
  - none
  - _self_

channels: [depolarizing]
