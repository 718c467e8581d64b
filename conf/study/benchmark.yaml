# @package _global_
# The kernel models, their classical twins, the papers' models and the baselines, on 16 public tables.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: adbench
      dataset.name: >-
        choice(annthyroid, thyroid, Ionosphere, mammography, optdigits, Pima, SpamBase, Waveform,
        cardio, Cardiotocography, letter, musk, PageBlocks, shuttle, vowels, Wilt)
      model: >-
        qae_density, gaussian_density, bqae2, qae_fidelity, knn, lof, mahalanobis, isolation_forest,
        qkernel_adaptive, gaussian_adaptive, qsvm_rqnn_v1, qsvm_rqnn_adaptive,
        logistic, svm, random_forest, boosting
      engine: batched # gives the same scores as Aer, sooner
