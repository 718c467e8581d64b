# No noise.
_target_: qexp.evaluation.noise.NoiseSweep
channels: []
strengths: [0, 0.1, 0.2, 0.3, 0.4, 0.5]
placement: readout # on each qubit before measurement; or gate, after every gate
kraus: [] # the 2x2 operators of a channel of your own
