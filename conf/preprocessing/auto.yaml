# Impute and standardise; then PCA to 8 for a circuit of fixed width, and every input for other models.
_target_: qexp.preprocessing.pipeline.Preprocessing
features: auto # of a series or window: auto, rocket, samples, statistics, plain or tsfresh
series: rocket # what auto gives for series; plain is their samples, or their statistics if lengths differ
wild_cells: mend # or keep: training cells that lie absurdly far from the rest of their column
fit_on: normal # for an anomaly model: fit these steps on the normal training rows, or on all
least_variance: 0 # an input whose variance is at most this does not reach the model
select: false # keep only the features that are relevant to the training labels
fdr_level: 0.05 # the selection's false discovery rate
fewest_features: 20 # the best by p-value make the selection up to this number
imputer: auto # median, regression or a transformer; auto is regression for an anomaly model
scaler: standard # or minmax, none, or a transformer
steps: [] # more scikit-learn transformers, each as {_target_: ...}
reducer: auto # pca, none or a transformer
components: auto # a number, or null for every input
scale: auto # of the result: first (by the first component's deviation), whiten, range (to [-pi, pi]) or none
residual: true # an anomaly model's score also covers the directions that the reducer drops
drift: true # in a log, a sensor that wanders in training may wander further without an alarm
over_time: true # in a log, an anomaly model also scores the shapes, spreads and forecasts of recent windows
