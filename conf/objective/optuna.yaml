# @package _global_
# A job returns its validation score, of which more is better.
hydra:
  sweeper:
    direction: maximize
