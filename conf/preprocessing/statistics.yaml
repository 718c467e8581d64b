# Nine statistics of each series or window, then PCA.
defaults:
  - auto
  - _self_

features: statistics
