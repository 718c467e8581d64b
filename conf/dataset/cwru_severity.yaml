# CWRU bearings, nine statistics: a 0.007 in ball defect against a 0.014 in one.
_target_: qexp.data.builtin.cwru.CwruTable
negative: Ball_007_1  # the normal class, or a list
positive: Ball_014_1  # the fault class, or a list; with neither, every class stands alone
thin: 58  # keep at most this many rows of each fault class; null keeps all
