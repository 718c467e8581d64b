# Qiskit Aer: exact probabilities, or frequencies from shots, with or without a device's noise.
_target_: qexp.engines.AerEngine
shots: null   # samples for each circuit; null gives exact probabilities
device: null  # an offline model of an IBM device, such as fake_manila; needs the `devices` extra
layout: null  # the device's qubit for each of the circuit's, such as [2,1,0]; null lets the transpiler choose
mitigate_readout: false # undo the device's read-out error
zne: null     # odd factors by which to fold gates for zero-noise extrapolation, such as [1,3,5]
options: {}   # for Qiskit's AerSimulator, as in +engine.options.method=matrix_product_state
