# CWRU bearings, nine statistics: healthy against a 0.007 in ball defect.
_target_: qexp.data.builtin.cwru.CwruTable
negative: Normal_1  # the normal class, or a list
positive: Ball_007_1  # the fault class, or a list; with neither, every class stands alone
thin: 58  # keep at most this many rows of each fault class; null keeps all
