# @package _global_
# Detectors on SKAB and Tennessee Eastman, and whether real steps in time help QSVM-RQNN.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      engine: batched

grids: # each is crossed with the axes above
  - dataset: skab
    dataset.logs: "null, valve1, [valve2, other]" # the defaults were settled on valve1 alone
    model: qae_density, gaussian_density, knn, mahalanobis
  - dataset: tep
    model: qae_density, gaussian_density, knn, mahalanobis, qae_fidelity
  - dataset: skab
    protocol: cv
    dataset.steps: 1, 4
    model: qsvm_rqnn_v1
    resampling: none
