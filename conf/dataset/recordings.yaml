# Your own long signals, cut into windows: a CSV, MAT, WAV, NPY, HDF5, TDMS or LabVIEW file, or many of them.
# A column without a name goes by its index from 0.
_target_: qexp.data.sources.recordings.Recordings
path: ??? # a file, a folder, or a pattern such as runs/*/acc_*.csv
test_path: null # more recordings, which are the test rows
label: null # the column of classes; without it the folders or file names give them, or else all is healthy
label_from: null # `name`, or a folder level: 1 is the top folder, -1 the file's own; null finds it
positive: null # the class, or a list, of faults
negative: null # the normal class; with positive, the others are left out
unlabelled: false # take every file as healthy, whatever its path
channels: null # the columns or variables to use; null is every signal that all the files have
drop: [] # columns to leave out
group: null # what stays on one side of every split: a column, file, folder or none; null finds the machines
time: null # the column that puts the samples in time order; row if the files follow each other; or none
window: 1024 # samples in a window
step: null # samples from one window's start to the next; null is a whole window
overlap: null # instead of step, the share of a window that the next repeats, such as 0.5
rate: null # samples a second of files that state none: a number, or such as {healthy:48000,*:12000}
resample: null # samples a second to bring every file to
mixed_rates: false # accept files whose sampling rates differ

# Each of these is worked out from the file; set it where a message asks for it.
format: null # such as csv, mat, wav or tdms; the manual lists the formats
sheet: null # of a workbook, by name or by index from 0
header: null # the row of the column names, counted from 1; 0 for none
separator: null # one character, or tab, space, comma, semicolon
decimal: null # point or comma: settles numbers such as 1,234
dayfirst: null # true or false: settles dates such as 01/02/2024
date_format: null # such as '%d %m %Y %H:%M', for dates that are not understood
encoding: null # such as utf-8 or cp1252
transpose: null # true for a table that has a channel in each row
raw: null # true takes HDF5's numbers as stored, without their scale_factor and _FillValue
gaps: [] # more spellings of a missing value, such as -999
