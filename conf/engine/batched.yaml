# Our Numba simulator: exact, vectorised over rows, with adjoint gradients.
_target_: qexp.engines.BatchedEngine
shots: null  # samples for each circuit; null gives exact probabilities
device: null  # an offline model of an IBM device, such as fake_manila; needs the `devices` extra
layout: null  # the device's qubit for each of the circuit's, such as [2,1,0]; null lets the transpiler choose
mitigate_readout: false # undo the device's read-out error
zne: null    # odd factors by which to fold gates for zero-noise extrapolation, such as [1,3,5]
