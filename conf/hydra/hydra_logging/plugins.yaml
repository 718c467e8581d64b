# Hydra's default, for what its plug-ins say and for warnings.
defaults:
  - default
  - _self_

root:
  level: WARNING
loggers:
  hydra_plugins:
    level: INFO
