"""Samples every classical bit of a dynamic circuit, whose joint outcomes are too many for a table."""

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import QuantumCircuit
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qexp.arrays import Floats
from qexp.engines.reading.gates import checked
from qexp.engines.reading.parsing import parse
from qexp.engines.shift import slotted


class Trajectories:
    """A circuit, read as the engines read it, that Aer runs once for each shot."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        parsed = parse(circuit, list(circuit.parameters), [])
        self._slots, self._bits, self._final = slotted(parsed.gates), circuit.num_clbits, parsed.wiring.bits
        self._columns = None if parsed.columns is None else parsed.tape.formulas(parsed.columns)
        self._shared = np.empty(0)
        if parsed.shared is not None:
            self._shared = parsed.tape.formulas(parsed.shared, inputs=False)(np.empty((1, 0)), np.empty(0))[0]
        self._circuit = self._slots.skeleton.circuit(parsed.wiring.measured)

    def sample(self, values: Floats, shots: int, generator: np.random.Generator) -> NDArray[np.bool_]:
        """(rows, shots, classical bits) results at (rows, parameters) values."""
        values = checked(values, "input angles", values.shape)
        columns = values if self._columns is None else self._columns(values, np.empty(0))
        seen = np.zeros((len(values), shots, self._bits), bool)
        for row, angles in zip(seen, self._slots.angles(columns, self._shared), strict=True):
            # Within one call, Aer gives the shots of neighbouring rows overlapping seeds.
            sampler = AerSampler(seed=int(generator.integers(2**31)))
            data = sampler.run([(self._circuit, angles)], shots=shots).result()[0].data
            row[:, : data.mid.num_bits] = data.mid.to_bool_array("little")
            row[:, list(self._final)] = data.meas.to_bool_array("little")[:, : len(self._final)]
        return seen
