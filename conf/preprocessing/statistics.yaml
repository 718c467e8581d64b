# Nine statistics of each series or window.
defaults:
  - auto
  - _self_

features: statistics
