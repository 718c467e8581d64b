# Impute, standardise and reduce with PCA, whatever the model.
defaults:
  - auto
  - _self_

reducer: pca
series: plain
