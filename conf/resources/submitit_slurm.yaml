# @package _global_
# Slurm resources for each task. Override them as hydra.launcher.partition=NAME and so on.
hydra:
  launcher:
    name: qexp
    timeout_min: 240
    cpus_per_task: 1
    mem_gb: 4
