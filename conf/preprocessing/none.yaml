# Every input, imputed and standardised, whatever the model.
defaults:
  - auto
  - _self_

reducer: none
series: plain
