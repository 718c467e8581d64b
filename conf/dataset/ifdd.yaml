# Industrial sensor table from Kaggle: no fault (0) against fault type 3.
_target_: qexp.data.builtin.sensors.Ifdd
negative: "0"  # the normal class, or a list
positive: "3"  # the fault class, or a list; with neither, every class stands alone
thin: null  # keep at most this many rows of each fault class; null keeps all
