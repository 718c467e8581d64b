# Nine statistics of each series or window, then PCA.
defaults:
  - pca
  - _self_

features: statistics
