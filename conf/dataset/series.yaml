# Your own series, one in each row of a table or of a .ts file, of equal or different lengths.
# A column without a header is named by its index from 0; -1 is the last.
_target_: qexp.data.sources.series.Series
path: ???
label: null # the column of classes; without it every series is taken as healthy. A .ts file has its own
positive: null # the label, or list of labels, of faults
negative: null # the normal label or labels; with positive, other rows are left out
normal: null # instead of those two: the normal label, where the other classes stay apart
drop: [] # columns that are not samples
keep: [] # columns that do not name machines, where qexp asks
group: null # the column of machines, whose rows stay together; found by itself, and `none` switches it off
time: null # the column of times; a timestamp is found by itself, `row` is the file's order, `none` is no order
label_path: null # a second file with a row for each series; label then names its column
side_by_side: null # true or false: whether machines without dates ran at the same time
test_path: null # a file of series to test on
test_label_path: null # its label file, where label_path is set
transpose: null # true where the file has a series in each column
normalise: false # scale each series to [-1, 1]
rate: null # samples a second, for features that are given in Hz

# Each of these is worked out from the file; set it where a message asks for it.
format: null # one of the formats of dataset=table
sheet: null # of a workbook, by name or by index from 0
header: null # the row of the column names, counted from 1; 0 for none
separator: null # one character, or tab, space, comma, semicolon
decimal: null # point or comma: settles numbers such as 1,234
dayfirst: null # true or false: settles dates such as 01/02/2024
date_format: null # such as '%d %m %Y %H:%M', for dates that are not understood
encoding: null # such as utf-8 or cp1252
raw: null # true takes HDF5's numbers as stored, without their scale_factor and _FillValue
gaps: [] # more spellings of a missing value, such as -999
