# @package _global_
# The six standard models and an SVM on twelve data sets of "Better than classical?", by its protocol.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: qml_benchmarks
      preprocessing: none
      preprocessing.scaler: none # each model scales its own rows
      model.class_weight: 'null'
      protocol.validation_folds: 0
      threshold.method: fixed
      engine: batched
      seed: 0, 1, 2, 3, 4

grids: # for each model and data set, the settings that the paper's search chose
  - { model: reuploading, dataset.name: linearly_separable_2d, optimizer.learning_rate: 0.01, model.layers: 15, model.measured: first }
  - { model: reuploading, dataset.name: linearly_separable_4d, optimizer.learning_rate: 0.01, model.layers: 10, model.measured: all }
  - { model: reuploading, dataset.name: linearly_separable_6d, optimizer.learning_rate: 0.01, model.layers: 5, model.measured: all }
  - { model: reuploading, dataset.name: linearly_separable_10d, optimizer.learning_rate: 0.01, model.layers: 5, model.measured: all }
  - { model: reuploading, dataset.name: hidden_manifold_2d, optimizer.learning_rate: 0.001, model.layers: 1, model.measured: first }
  - { model: reuploading, dataset.name: hidden_manifold_4d, optimizer.learning_rate: 0.1, model.layers: 1, model.measured: first }
  - { model: reuploading, dataset.name: hidden_manifold_6d, optimizer.learning_rate: 0.01, model.layers: 10, model.measured: all }
  - { model: reuploading, dataset.name: hidden_manifold_10d, optimizer.learning_rate: 0.01, model.layers: 5, model.measured: all }
  - { model: reuploading, dataset.name: two_curves_2d, optimizer.learning_rate: 0.01, model.layers: 5, model.measured: first }
  - { model: reuploading, dataset.name: two_curves_4d, optimizer.learning_rate: 0.01, model.layers: 10, model.measured: first }
  - { model: reuploading, dataset.name: two_curves_6d, optimizer.learning_rate: 0.1, model.layers: 10, model.measured: first }
  - { model: reuploading, dataset.name: two_curves_10d, optimizer.learning_rate: 0.01, model.layers: 10, model.measured: first }
  - { model: dressed, dataset.name: linearly_separable_2d, optimizer.learning_rate: 0.001, model.layers: 1 }
  - { model: dressed, dataset.name: linearly_separable_4d, optimizer.learning_rate: 0.001, model.layers: 1 }
  - { model: dressed, dataset.name: linearly_separable_6d, optimizer.learning_rate: 0.001, model.layers: 1 }
  - { model: dressed, dataset.name: linearly_separable_10d, optimizer.learning_rate: 0.001, model.layers: 1 }
  - { model: dressed, dataset.name: hidden_manifold_2d, optimizer.learning_rate: 0.01, model.layers: 10 }
  - { model: dressed, dataset.name: hidden_manifold_4d, optimizer.learning_rate: 0.001, model.layers: 10 }
  - { model: dressed, dataset.name: hidden_manifold_6d, optimizer.learning_rate: 0.01, model.layers: 5 }
  - { model: dressed, dataset.name: hidden_manifold_10d, optimizer.learning_rate: 0.01, model.layers: 15 }
  - { model: dressed, dataset.name: two_curves_2d, optimizer.learning_rate: 0.1, model.layers: 5 }
  - { model: dressed, dataset.name: two_curves_4d, optimizer.learning_rate: 0.01, model.layers: 10 }
  - { model: dressed, dataset.name: two_curves_6d, optimizer.learning_rate: 0.01, model.layers: 15 }
  - { model: dressed, dataset.name: two_curves_10d, optimizer.learning_rate: 0.01, model.layers: 5 }
  - { model: iqp_variational, dataset.name: linearly_separable_2d, optimizer.learning_rate: 0.01, model.layers: 10, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: linearly_separable_4d, optimizer.learning_rate: 0.001, model.layers: 5, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: linearly_separable_6d, optimizer.learning_rate: 0.01, model.layers: 5, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: linearly_separable_10d, optimizer.learning_rate: 0.01, model.layers: 5, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: hidden_manifold_2d, optimizer.learning_rate: 0.1, model.layers: 1, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: hidden_manifold_4d, optimizer.learning_rate: 0.01, model.layers: 10, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: hidden_manifold_6d, optimizer.learning_rate: 0.001, model.layers: 10, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: hidden_manifold_10d, optimizer.learning_rate: 0.001, model.layers: 10, model.repeats: 1 }
  - { model: iqp_variational, dataset.name: two_curves_2d, optimizer.learning_rate: 0.001, model.layers: 10, model.repeats: 10, model.zz: first }
  - { model: iqp_variational, dataset.name: two_curves_4d, optimizer.learning_rate: 0.001, model.layers: 10, model.repeats: 5, model.zz: first }
  - { model: iqp_variational, dataset.name: two_curves_6d, optimizer.learning_rate: 0.001, model.layers: 10, model.repeats: 5, model.zz: first }
  - { model: iqp_variational, dataset.name: two_curves_10d, optimizer.learning_rate: 0.01, model.layers: 10, model.repeats: 5, model.zz: first }
  - { model: circuit_centric, dataset.name: linearly_separable_2d, optimizer.learning_rate: 0.1, model.copies: 1, model.layers: 10 }
  - { model: circuit_centric, dataset.name: linearly_separable_4d, optimizer.learning_rate: 0.001, model.copies: 3, model.layers: 1 }
  - { model: circuit_centric, dataset.name: linearly_separable_6d, optimizer.learning_rate: 0.01, model.copies: 2, model.layers: 10 }
  - { model: circuit_centric, dataset.name: linearly_separable_10d, optimizer.learning_rate: 0.001, model.copies: 1, model.layers: 5 }
  - { model: circuit_centric, dataset.name: hidden_manifold_2d, optimizer.learning_rate: 0.001, model.copies: 2, model.layers: 1 }
  - { model: circuit_centric, dataset.name: hidden_manifold_4d, optimizer.learning_rate: 0.001, model.copies: 1, model.layers: 5 }
  - { model: circuit_centric, dataset.name: hidden_manifold_6d, optimizer.learning_rate: 0.001, model.copies: 1, model.layers: 10 }
  - { model: circuit_centric, dataset.name: hidden_manifold_10d, optimizer.learning_rate: 0.01, model.copies: 2, model.layers: 10 }
  - { model: circuit_centric, dataset.name: two_curves_2d, optimizer.learning_rate: 0.1, model.copies: 3, model.layers: 10 }
  - { model: circuit_centric, dataset.name: two_curves_4d, optimizer.learning_rate: 0.001, model.copies: 3, model.layers: 10 }
  - { model: circuit_centric, dataset.name: two_curves_6d, optimizer.learning_rate: 0.001, model.copies: 3, model.layers: 5 }
  - { model: circuit_centric, dataset.name: two_curves_10d, optimizer.learning_rate: 0.01, model.copies: 1, model.layers: 5 }
  - { model: iqp_kernel, dataset.name: linearly_separable_2d, model.C: 100.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: linearly_separable_4d, model.C: 10.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: linearly_separable_6d, model.C: 1.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: linearly_separable_10d, model.C: 10.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: hidden_manifold_2d, model.C: 1.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: hidden_manifold_4d, model.C: 1.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: hidden_manifold_6d, model.C: 1.0, model.repeats: 5, model.zz: first }
  - { model: iqp_kernel, dataset.name: hidden_manifold_10d, model.C: 1.0, model.repeats: 1 }
  - { model: iqp_kernel, dataset.name: two_curves_2d, model.C: 100.0, model.repeats: 10, model.zz: first }
  - { model: iqp_kernel, dataset.name: two_curves_4d, model.C: 100.0, model.repeats: 5, model.zz: first }
  - { model: iqp_kernel, dataset.name: two_curves_6d, model.C: 10.0, model.repeats: 5, model.zz: first }
  - { model: iqp_kernel, dataset.name: two_curves_10d, model.C: 10.0, model.repeats: 1 }
  - { model: projected_kernel, dataset.name: linearly_separable_2d, model.C: 100.0, model.gamma_factor: 1.0, model.time: 0.1, model.trotter_steps: 1 }
  - { model: projected_kernel, dataset.name: linearly_separable_4d, model.C: 10.0, model.gamma_factor: 10.0, model.time: 0.01, model.trotter_steps: 1 }
  - { model: projected_kernel, dataset.name: linearly_separable_6d, model.C: 100.0, model.gamma_factor: 10.0, model.time: 0.01, model.trotter_steps: 3 }
  - { model: projected_kernel, dataset.name: linearly_separable_10d, model.C: 100.0, model.gamma_factor: 1.0, model.time: 0.01, model.trotter_steps: 1 }
  - { model: projected_kernel, dataset.name: hidden_manifold_2d, model.C: 100.0, model.gamma_factor: 0.1, model.time: 0.1, model.trotter_steps: 3 }
  - { model: projected_kernel, dataset.name: hidden_manifold_4d, model.C: 10.0, model.gamma_factor: 10.0, model.time: 0.01, model.trotter_steps: 1 }
  - { model: projected_kernel, dataset.name: hidden_manifold_6d, model.C: 10.0, model.gamma_factor: 0.1, model.time: 0.1, model.trotter_steps: 3 }
  - { model: projected_kernel, dataset.name: hidden_manifold_10d, model.C: 100.0, model.gamma_factor: 1.0, model.time: 0.01, model.trotter_steps: 3 }
  - { model: projected_kernel, dataset.name: two_curves_2d, model.C: 100.0, model.gamma_factor: 1.0, model.time: 1.0, model.trotter_steps: 3 }
  - { model: projected_kernel, dataset.name: two_curves_4d, model.C: 100.0, model.gamma_factor: 10.0, model.time: 0.1, model.trotter_steps: 1 }
  - { model: projected_kernel, dataset.name: two_curves_6d, model.C: 100.0, model.gamma_factor: 1.0, model.time: 0.1, model.trotter_steps: 3 }
  - { model: projected_kernel, dataset.name: two_curves_10d, model.C: 1.0, model.gamma_factor: 1.0, model.time: 0.1, model.trotter_steps: 5 }
  - { model: svm, dataset.name: linearly_separable_2d, model.C: 100.0, model.gamma: 0.1 }
  - { model: svm, dataset.name: linearly_separable_4d, model.C: 10.0, model.gamma: 0.1 }
  - { model: svm, dataset.name: linearly_separable_6d, model.C: 100.0, model.gamma: 0.01 }
  - { model: svm, dataset.name: linearly_separable_10d, model.C: 100.0, model.gamma: 0.001 }
  - { model: svm, dataset.name: hidden_manifold_2d, model.C: 100.0, model.gamma: 0.1 }
  - { model: svm, dataset.name: hidden_manifold_4d, model.C: 10.0, model.gamma: 1.0 }
  - { model: svm, dataset.name: hidden_manifold_6d, model.C: 10.0, model.gamma: 0.1 }
  - { model: svm, dataset.name: hidden_manifold_10d, model.C: 100.0, model.gamma: 0.01 }
  - { model: svm, dataset.name: two_curves_2d, model.C: 100.0, model.gamma: 1.0 }
  - { model: svm, dataset.name: two_curves_4d, model.C: 100.0, model.gamma: 1.0 }
  - { model: svm, dataset.name: two_curves_6d, model.C: 100.0, model.gamma: 1.0 }
  - { model: svm, dataset.name: two_curves_10d, model.C: 1.0, model.gamma: 1.0 }
