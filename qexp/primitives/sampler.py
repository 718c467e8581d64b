"""A `SamplerV2` on the batched engine."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from qiskit.primitives import (
    BaseSamplerV2,
    BitArray,
    DataBin,
    PrimitiveResult,
    SamplerPubLike,
    SamplerPubResult,
)
from qiskit.primitives.containers.sampler_pub import SamplerPub

from qexp.arrays import Floats
from qexp.primitives.compiling import Compiled, Compiler
from qexp.primitives.finished_job import FinishedJob

_PROBABILITIES_AT_ONCE = 2**22


class Sampler(BaseSamplerV2):
    """Samples of a circuit's measurements, in place of Qiskit's `StatevectorSampler`.

    A circuit that keeps the result of a measurement in mid-circuit runs shot by shot on Aer.

    Args:
        default_shots: The samples for each circuit where a call names no number.
        seed: Seeds the samples. Each row and call draws anew, and the same seed repeats the whole sequence.

    Example:
        >>> from qiskit import QuantumCircuit
        >>> circuit = QuantumCircuit(2)
        >>> _ = circuit.x(0), circuit.measure_all()
        >>> Sampler().run([circuit], shots=10).result()[0].data.meas.get_counts()
        {'01': 10}
    """

    def __init__(self, *, default_shots: int = 1024, seed: np.random.Generator | int | None = None):
        self.default_shots, self.seed = default_shots, seed
        self._generator, self._compiler = np.random.default_rng(seed), Compiler()

    def run(self, pubs: Iterable[SamplerPubLike], *, shots: int | None = None) -> FinishedJob:
        """Sample each (circuit, values, shots), whose last two parts are optional."""
        coerced = [SamplerPub.coerce(pub, self.default_shots if shots is None else shots) for pub in pubs]
        if not all(pub.circuit.cregs for pub in coerced):
            warnings.warn("A circuit has no classical register, so its result is empty.", stacklevel=2)
        compiled = self._compiler.each([pub.circuit for pub in coerced])
        results = [self._result(pub, circuit) for pub, circuit in zip(coerced, compiled, strict=True)]
        return FinishedJob(PrimitiveResult(results, metadata={"version": 2}))

    def _result(self, pub: SamplerPub, circuit: Compiled) -> SamplerPubResult:
        places = {each.name: [pub.circuit.find_bit(bit).index for bit in each] for each in pub.circuit.cregs}
        bindings = pub.parameter_values
        values = bindings.as_array(pub.circuit.parameters).reshape(pub.size, bindings.num_parameters)
        if circuit.records:
            seen = circuit.trajectories.sample(values, pub.shots, self._generator)
            seen = seen.reshape(*pub.shape, *seen.shape[1:])
            registers = {
                name: BitArray.from_bool_array(seen[..., bits], "little") for name, bits in places.items()
            }
        else:
            outcomes = self._outcomes(values, pub.shots, circuit).reshape(*pub.shape, pub.shots)
            registers = {
                name: _Samples(_packed(bits, circuit.measured)[outcomes], len(bits))
                for name, bits in places.items()
            }
        return SamplerPubResult(
            DataBin(**registers, shape=pub.shape),
            metadata={"shots": pub.shots, "circuit_metadata": pub.circuit.metadata},
        )

    def _outcomes(self, values: Floats, shots: int, circuit: Compiled) -> NDArray[np.uint32]:
        """(rows, shots) outcomes of the measured bits."""
        outcomes = np.zeros((len(values), shots), np.uint32)
        if not circuit.measured:
            return outcomes
        step = max(1, _PROBABILITIES_AT_ONCE >> circuit.wires)
        for start in range(0, len(values), step):
            probabilities = circuit.bind(values[start : start + step]).probabilities(np.empty(0))
            for row, cumulative in enumerate(probabilities.cumsum(axis=1), start):
                draws = self._generator.random(shots) * cumulative[-1]
                outcomes[row] = cumulative[:-1].searchsorted(draws, side="right")
        return outcomes


class _Samples(BitArray):
    """Counted by NumPy. Qiskit counts shot by shot, which would be most of a `SamplerQNN`'s time."""

    def get_counts(self, loc: int | tuple[int, ...] | None = None) -> dict[str, int]:
        if not 0 < self.num_bits <= 16:
            return super().get_counts(loc)
        packed = self.array if loc is None else self.array[loc]
        counts = np.bincount((packed @ (256, 1)[-packed.shape[-1] :]).ravel() % 2**self.num_bits)
        seen = np.flatnonzero(counts)
        labels = (f"{outcome:0{self.num_bits}b}" for outcome in seen.tolist())
        return dict(zip(labels, counts[seen].tolist(), strict=True))


def _packed(register: Sequence[int], measured: Sequence[int]) -> NDArray[np.uint8]:
    """(outcomes, bytes) what a register of these classical bits holds after each outcome."""
    outcomes = np.arange(2 ** len(measured))
    table = np.zeros((len(outcomes), -(-len(register) // 8)), np.uint8)
    for place, bit in enumerate(register):
        if bit in measured:
            table[:, -1 - place // 8] |= ((outcomes >> measured.index(bit) & 1) << place % 8).astype(np.uint8)
    return table
