# @package _global_
# The autoencoders, their supervised peers and the one-class baselines, three runs each.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: kepler_570, cwru_severity
      model: >-
        pqae1, pqae2, pqae4, pqae8, bqae1, bqae2, bqae4, vqc, cae1, cae2, cae4, cae8, nn,
        qae_fidelity, isolation_forest, mahalanobis
      seed: 0, 1, 2

# As in the paper: no cell is mended, and an autoencoder is judged by its reconstruction error alone.
preprocessing:
  wild_cells: keep
  residual: false
threshold:
  fail_safe: false
