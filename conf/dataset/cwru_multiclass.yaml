# CWRU bearings, nine statistics: all ten classes.
_target_: qexp.data.builtin.cwru.CwruTable
negative: null  # the normal class, or a list
positive: null  # the fault class, or a list; with neither, every class stands alone
thin: null  # keep at most this many rows of each fault class; null keeps all
