# Quantum SMOTE: small rotations of minority rows.
_target_: qexp.preprocessing.resampling.QSMOTE
clusters: 3 # K-means clusters
split_factor: 5 # divides a row's angle to its centroid
