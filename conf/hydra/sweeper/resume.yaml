# Every combination of the values, less the jobs that the store has finished.
_target_: hydra_plugins.qexp_plugins.sweeper.ResumingSweeper
params: null # the axes, as KEY: VALUE, VALUE
