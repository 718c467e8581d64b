import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.circuit import ParameterVector, QuantumCircuit

from qexp.circuits.channels import Noise
from qexp.engines import BatchedEngine
from qexp.engines.batched import batches

NOISES = [None, *(Noise.named("amplitude_damping", 0.2, placement) for placement in ("readout", "gate"))]


@pytest.mark.parametrize("gates", ["rx cx", "rx cx x", "rx ry rz cx"])
@pytest.mark.parametrize("kept_bytes", [0, 2**26])
@given(seed=st.integers(0, 10**6), qubits=st.integers(2, 6), noise=st.sampled_from(NOISES))
def test_marginals_and_their_gradient_are_sums_of_the_outcomes(gates, kept_bytes, seed, qubits, noise):
    rng, x, w = np.random.default_rng(seed), ParameterVector("x", qubits), ParameterVector("w", 5)
    circuit = QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.ry(x[qubit], qubit)
    for name in rng.choice(gates.split(), 50):
        a, b = rng.permutation(qubits)[:2].tolist()
        getattr(circuit, name)(*{"cx": (a, b), "x": (a,)}.get(name, (w[rng.integers(5)], a)))
    batch, weights = (
        BatchedEngine(noise=noise).compile(circuit, x, w).bind(rng.normal(size=(11, qubits))),
        rng.normal(size=5),
    )
    bits = np.array([[int(bit) for bit in f"{outcome:0{qubits}b}"[::-1]] for outcome in range(2**qubits)])
    probabilities, whole = batch.vjp(weights)
    cotangent = rng.normal(size=(11, qubits))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "KEPT_STATE_BYTES", kept_bytes)
        marginals, pullback = batch.marginals_vjp(weights)
    for found in marginals, batch.marginals(weights):
        np.testing.assert_allclose(found, probabilities @ bits, atol=1e-12)
    for _ in "first", "again":
        np.testing.assert_allclose(pullback(cotangent), whole(cotangent @ bits.T), atol=1e-11)
