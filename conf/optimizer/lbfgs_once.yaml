# L-BFGS from the starting weights alone.
defaults:
  - lbfgs
  - _self_

starts: 1
