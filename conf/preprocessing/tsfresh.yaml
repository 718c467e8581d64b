# tsfresh's 777 efficient features of each series or window, relevance selection, then PCA.
defaults:
  - auto
  - _self_

features: tsfresh
select: true
