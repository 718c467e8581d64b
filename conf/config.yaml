# The default experiment. `qexp list` shows the choices for each group.
defaults:
  - _self_
  - preprocessing: auto
  - resampling: none
  - encoding: arctan
  - optimizer: cobyla
  - protocol: auto
  - engine: aer
  - noise: none
  # A data set and a model come after the groups whose defaults they may change.
  - dataset: bearing_sim
  - model: qsvm_rqnn_v1
  # qexp picks the file with the launcher's name, and the one with the sweeper's, where they exist.
  - resources: null # what a launcher asks for
  - objective: null # tells a sweeper that a higher score is better
  - study: null
  - override hydra/sweeper: resume
  - override hydra/job_logging: warnings
  - override hydra/hydra_logging: plugins

hydra:
  job:
    name: qexp
    chdir: false

seed: 0
control: none # or no_entanglement, untrained, shuffled_labels
experiment: null # the MLflow experiment; by default the study's name, or qexp

training: # any other key is a setting of the training engine, as in training.shots=256
  engine: batched # fits the model and scores the validation rows: batched, aer or sampler
  noise: none # done again under each noise setting: none, threshold, or weights (and threshold)

threshold:
  _target_: qexp.detector.thresholds.Threshold
  method: auto # best_f1, fixed (0.5) or percentile; auto is percentile for an anomaly model, and else best_f1 if it clearly beats fixed
  percentile: 95 # of the scores of normal rows
  false_alarm_rate: null # such as 0.01; overrides the method
  false_events: null # instead, for a log: such as 1/week
  fail_safe: true # a row far outside all training rows is never healthy

search:
  trials: 20 # the most candidates that are tried on each fold, for settings with `choose` or a range

launch:
  tasks: 32 # a parallel sweep's jobs are packed into at most this many tasks
