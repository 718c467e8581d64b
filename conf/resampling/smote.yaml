# SMOTE: points between neighbouring minority rows.
_target_: qexp.preprocessing.resampling.Smote
neighbours: 5
