# @package _global_
# A small study that runs offline.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: qsvm_rqnn_v1, qsvm_rqnn_v2, logistic
      resampling: none, qsmote
