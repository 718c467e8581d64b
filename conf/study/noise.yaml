# @package _global_
# Six channels from 0 to 0.5, at both placements (Figures 4-7).
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cwru, cwru_severity, spid, efdd, ifdd
      model: qsvm_rqnn_v1, qsvm_rqnn_v2
      noise: all
      noise.placement: readout, gate

noise:
  strengths: [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5]
