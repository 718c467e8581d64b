# @package _global_
# Your own log, one sample in each row, scored with its recent past in view: a file, a folder or a pattern.
dataset:
  _target_: qexp.data.sources.logs.Log
  path: ???
  label: null # the column of classes; without it, or label_path, every row is taken as healthy
  label_path: null # a file of time ranges in which there was a fault, with a start and an end column
  failures: null # instead of labels: a file with the time and machine of each failure, and any end of its repair
  horizon: null # how far ahead of a failure to warn: a time such as 48h, or a number on the log's clock
  positive: null # the label, or list of labels, of faults
  negative: null # the normal label or labels
  normal: null # instead of those two: the normal label, where the other classes stay apart
  drop: [] # columns to leave out
  keep: [] # columns to use although they would be left out
  categorical: [] # columns of numbers that stand for categories
  conditions: [] # columns that explain the others, such as the load, and raise no alarm themselves
  angles: [] # columns that wrap round, in degrees or radians
  only_when: null # leaves out the rows in which the machine is off, as in 'dataset.only_when=rpm>100'
  group: null # the column of machines, or file or folder; found by itself, and `none` switches it off
  time: null # the column of times; a timestamp is found by itself, and `row` or `none` is the file's order
  side_by_side: null # true or false: whether machines without dates ran at the same time
  test_path: null # later logs to test on
  test_label_path: null # their own time ranges, or their file of labels
  transpose: null # true where the file has a sample in each column
  smoothing: 3 # each input is a sensor's mean over this many rows
  persistence: 9 # an alarm needs most of this many latest rows to score above the threshold
  lag: 30 # a wandering sensor's change is taken over this many rows
  steps: 1 # successive means in each row; set it to model.timesteps for a recurrent model
  interval: null # seconds from row to row, where no clock says

  # Each of these is worked out from the file; set it where a message asks for it.
  tag: null # with one reading in each row, the column that names the sensor; `none` for an ordinary table
  value: null # and the column of readings
  format: null # csv, tsv, excel, parquet, arff, json, mat, npz, npy, hdf5 or zip
  sheet: null # a workbook's sheet, a zip's file, or a part of the names of arrays
  header: null # the row of the column names, counted from 1; 0 for none
  separator: null # one character, or tab, space, comma, semicolon
  decimal: null # point or comma: settles numbers such as 1,234
  dayfirst: null # true or false: settles dates such as 01/02/2024
  date_format: null # such as '%d %m %Y %H:%M', for dates that are not understood
  encoding: null # such as utf-8 or cp1252
  raw: null # true takes HDF5's numbers as stored, without their scale_factor and _FillValue
  gaps: [] # more spellings of a missing value, such as -999

threshold:
  percentile: 99 # a log has so many rows that 5 % of them would be a flood
  margin: null # the threshold lies this many times as far out as held-out rows ask for; null is 3 / the sensors that vary, and at least 1.1
