# A real IBM device, through the account that QiskitRuntimeService.save_account saved. Try --dry-run first.
_target_: qexp.engines.SamplerEngine
backend:
  _target_: qexp.engines.ibm.backend
  name: ???         # the device, such as ibm_kingston
  account: null     # the name of a saved account; null is the default one
shots: 1024         # samples for each circuit
budget: null        # the most shots that the whole command may submit; nothing runs without it
mode: null          # batch (if null), session or job
layout: null        # the device's qubit for each of the circuit's; null lets the transpiler choose
mitigate_readout: false  # undo the read-out error that the device reports
zne: null           # odd factors by which to fold gates for zero-noise extrapolation, such as [1,3,5]
batch: 300          # the most circuits in one of IBM's jobs
retries: 3          # further attempts at a call that failed
retry_wait: 2.0     # seconds before the first retry; each later wait is twice as long
