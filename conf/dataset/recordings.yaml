# Your own long signals, cut into windows: a CSV, MAT, WAV or NPY file, or a folder of them.
# A column without a name goes by its index from 0.
_target_: qexp.data.sources.recordings.Recordings
path: ???
label: null # the column of classes; without it each top folder is a class, or else all is healthy
positive: null # the label or folder, or a list, of faults
negative: null # the normal label or folder; with positive, the others are left out
unlabelled: false # take every file as healthy, whatever its folder
channels: null # the columns or variables to use; null is every signal that all the files have
drop: [] # columns to leave out
group: null # a column, or file or folder: its windows stay on one side of every split
time: null # the column that puts the samples in time order
window: 1024 # samples in a window
step: null # samples from one window's start to the next; null is a whole window
overlap: null # instead of step, the share of a window that the next repeats, such as 0.5
mixed_rates: false # accept files whose sampling rates differ

# Each of these is worked out from the file; set it where a message asks for it.
format: null # mat, wav, npy, csv, tsv, excel, parquet or arff
sheet: null # of a workbook, by name or by index from 0
header: null # the row of the column names, counted from 1; 0 for none
separator: null # one character, or tab, space, comma, semicolon
decimal: null # point or comma: settles numbers such as 1,234
dayfirst: null # true or false: settles dates such as 01/02/2024
encoding: null # such as utf-8 or cp1252
gaps: [] # more spellings of a missing value, such as -999
