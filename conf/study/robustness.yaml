# @package _global_
# F1 against shots, against gate noise with and without training under it, and on a device model
# with and without mitigation.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: cwru, cwru_severity
      model: qsvm_rqnn_v1, qsvm_rqnn_v2, qsvm_rqnn_adaptive

grids: # each is crossed with the axes above
  - engine.shots: "null, 16, 64, 256, 1024, 4096"
  - engine.device: fake_manila
    engine.shots: "null, 192, 768, 3072, 12288, 49152"
    engine.mitigate_readout: "false, true"
  - engine.device: fake_manila # three circuits for each, and so the same shots in all
    engine.shots: "null, 64, 256, 1024, 4096, 16384"
    engine.mitigate_readout: true
    engine.zne: "[1, 3, 5]"
  - noise: depolarizing, amplitude_damping
    noise.placement: gate
    noise.strengths: "[0, 0.003, 0.01, 0.03]"
    training.noise: none, threshold, weights
