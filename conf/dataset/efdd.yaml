# Engine sensor table from Kaggle: no fault (0) against a severe one (3).
_target_: qexp.data.builtin.sensors.Efdd
negative: "0"  # the normal class, or a list
positive: "3"  # the fault class, or a list; with neither, every class stands alone
thin: 50  # keep at most this many rows of each fault class; null keeps all
