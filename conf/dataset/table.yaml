# Your own table, one example in each row: CSV, Excel, Parquet, ARFF, JSON Lines, MAT, NPZ or HDF5.
# A column without a header is named by its index from 0; -1 is the last.
_target_: qexp.data.sources.table.Table
path: ???
label: null # the column of classes; without it every row is taken as healthy
positive: null # the label, or list of labels, of faults
negative: null # the normal label or labels; with positive, other rows are left out
normal: null # instead of those two: the normal label, where the other classes stay apart
drop: [] # columns to leave out
keep: [] # columns to use although they would be left out
categorical: [] # columns of numbers that stand for categories
group: null # the column of machines, whose rows stay together; found by itself, and `none` switches it off
time: null # the column of times; a timestamp is found by itself, `row` is the file's order, `none` is no order
label_path: null # a second file that holds the labels; label then names a column of it
side_by_side: null # true or false: whether machines without dates ran at the same time
test_path: null # a file of rows to test on
test_label_path: null # its label file, where label_path is set
transpose: null # true where the file has an example in each column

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
