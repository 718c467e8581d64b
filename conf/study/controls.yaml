# @package _global_
# What entanglement, training, the labels and QSMOTE each contribute.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cwru, cwru_severity
      model: qsvm, qnn, qsvm_qnn, qcnn, qsvm_qcnn, rqnn_v1, rqnn_v2, qsvm_rqnn_v1, qsvm_rqnn_v2, qsvm_rqnn_adaptive

grids: # each is crossed with the axes above
  - control: none, no_entanglement, untrained, shuffled_labels
  - resampling: none, qsmote, smote, duplicate
