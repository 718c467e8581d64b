# @package _global_
# Timesteps and layers of V1 and V2 (Tables IX-XII).
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cwru, cwru_severity, spid, efdd, ifdd
      model: qsvm_rqnn_v1, qsvm_rqnn_v2
      protocol: cv, paper
      model.timesteps: 1, 2, 4, 8
      model.layers: 1, 2, 3

# As in the paper: no cell is mended, and no rule for far-out rows is added to the model.
preprocessing:
  wild_cells: keep
threshold:
  fail_safe: false
