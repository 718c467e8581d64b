"""From a Qiskit circuit, as it was written, to the gates and formulas that an engine runs."""
