# tsfresh's 777 efficient features of each series or window, of which the relevant ones are kept.
defaults:
  - auto
  - _self_

features: tsfresh
select: true
