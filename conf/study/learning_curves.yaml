# @package _global_
# The score against the number of training rows, on test rows that stay the same. It runs offline.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: qsvm_rqnn_v1, qsvm_rqnn_adaptive, svm
      protocol.train_rows: "25, 50, 100, 200, 400, null"
      seed: 0, 1, 2
