# Your own table, one example in each row: CSV, TSV, gzip, Excel, Parquet or ARFF.
# A column without a header is named by its index from 0; -1 is the last.
_target_: qexp.data.sources.table.Table
path: ???
label: null # the column of classes; without it every row is taken as healthy
positive: null # the label, or list of labels, of faults
negative: null # the normal label or labels; with positive, other rows are left out
drop: [] # columns to leave out
keep: [] # columns to use although they would be left out
categorical: [] # columns of numbers that stand for categories
group: null # rows with one value in this column stay on one side of every split
time: null # the column that puts the rows in time order

# Each of these is worked out from the file; set it where a message asks for it.
format: null # csv, tsv, excel, parquet or arff
sheet: null # of a workbook, by name or by index from 0
header: null # the row of the column names, counted from 1; 0 for none
separator: null # one character, or tab, space, comma, semicolon
decimal: null # point or comma: settles numbers such as 1,234
dayfirst: null # true or false: settles dates such as 01/02/2024
encoding: null # such as utf-8 or cp1252
gaps: [] # more spellings of a missing value, such as -999
