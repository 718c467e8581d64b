# Any Qiskit SamplerV2, which is the way to hardware. As it stands here: Aer's sampler, on this machine.
_target_: qexp.engines.SamplerEngine
shots: 1024         # samples for each circuit
device: null        # an offline model of an IBM device, such as fake_manila; needs the `devices` extra
layout: null        # the device's or back end's qubit for each of the circuit's; null lets the transpiler choose
sampler: null       # a SamplerV2 of your own, as a nested `_target_`; needs a budget
backend: null       # the back end to transpile for, as a nested `_target_`; given alone, it gets a sampler
pass_manager: null  # transpiles in place of Qiskit's preset, as a nested `_target_`
mode: null          # for an IBM back end given alone: batch (if null), session or job
mitigate_readout: false  # undo the read-out error that the device or back end reports
zne: null           # odd factors by which to fold gates for zero-noise extrapolation, such as [1,3,5]
budget: null        # the most shots that the whole command may submit
batch: 300          # the most circuits in one call
retries: 3          # further attempts at a call that failed
retry_wait: 2.0     # seconds before the first retry; each later wait is twice as long
