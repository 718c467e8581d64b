# @package _global_
# Nine models and the baselines, with and without QSMOTE and leakage (Tables III-VIII and XIII).
# The paper's models see its 8 components, and the baselines every input.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cwru, cwru_severity, spid, efdd, ifdd
      model: >-
        qsvm, qnn, qsvm_qnn, qcnn, qsvm_qcnn, rqnn_v1, rqnn_v2, qsvm_rqnn_v1, qsvm_rqnn_v2,
        constant, logistic, svm, random_forest, qsvc
      resampling: none, qsmote
      protocol: cv, paper
      encoding: best

protocol:
  repeats: 5

# As in the paper: no cell is mended, and no rule for far-out rows is added to the model.
preprocessing:
  wild_cells: keep
threshold:
  fail_safe: false
