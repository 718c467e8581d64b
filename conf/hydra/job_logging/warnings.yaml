# Hydra's default at a higher level, since Qiskit and MLflow log a line for each small step.
defaults:
  - default
  - _self_

root:
  level: WARNING
