# @package _global_
# A set of series from the UCR archive, with its published split. You fetch the archive yourself.
dataset:
  _target_: qexp.data.builtin.ucr.Ucr
  name: Trace # the files NAME_TRAIN.tsv and NAME_TEST.tsv go in the data folder's ucr/

protocol:
  validation_folds: 0 # as for the published figures, every training series trains and no threshold is tuned
