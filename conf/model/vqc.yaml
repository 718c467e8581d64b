# @package _global_
# Variational classifier with a qubit for each component.
defaults:
  - override /optimizer: adam
  - override /encoding: raw

model:
  _target_: qexp.architectures.Vqc

preprocessing:
  series: plain
  scale: range
