# @package _global_
# Slurm resources for each task. Override them as hydra.launcher.partition=NAME and so on.
hydra:
  launcher:
    name: qexp
    timeout_min: 240
    cpus_per_task: 1
    mem_gb: null # 4, unless mem_per_cpu or mem_per_gpu is given
