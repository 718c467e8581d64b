# MiniRocket's features of each series or window, as up to 64 principal components.
defaults:
  - auto
  - _self_

features: rocket
