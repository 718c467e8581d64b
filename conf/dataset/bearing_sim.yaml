# Simulated bearings: nine statistics of vibration, with and without an outer-race defect. Needs no files.
_target_: qexp.data.simulated.Bearings
rows: 1000  # windows, each from a different machine
fault_share: 0.2  # share of them with a defect
severity: 3.7  # typical height of an impact, in standard deviations of the noise
seed: 0  # of the simulation; the experiment's seed leaves the data alone
