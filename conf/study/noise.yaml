# @package _global_
# Six channels from 0 to 0.5, at both placements (Figures 4-7).
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      noise: all
      noise.placement: readout, gate

grids: # each with the encoding that its figure names; the figure for efdd names none
  - { model: qsvm_rqnn_v1, encoding: arctan, dataset: "cwru, cwru_severity, efdd, ifdd" }
  - { model: qsvm_rqnn_v1, encoding: raw, dataset: spid }
  - { model: qsvm_rqnn_v2, encoding: arccos, dataset: "cwru, cwru_severity, spid" }
  - { model: qsvm_rqnn_v2, encoding: arcsin, dataset: ifdd }
  - { model: qsvm_rqnn_v2, encoding: arctan, dataset: efdd }

noise:
  strengths: [0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5]

# As in the paper: no cell is mended, and no rule for far-out rows is added to the model.
preprocessing:
  wild_cells: keep
threshold:
  fail_safe: false
