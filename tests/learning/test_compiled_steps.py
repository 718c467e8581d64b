"""Adam's compiled steps, against the chain rule in NumPy that every other engine gets."""

from dataclasses import dataclass

import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit import ParameterVector, QuantumCircuit
from qiskit.transpiler import CouplingMap

from qexp import QuantumAutoencoder, QuantumClassifier
from qexp import architectures as a
from qexp.architectures.feeds import AgainstCentroids, Feed
from qexp.circuits.amplitudes import AmplitudeEncoding
from qexp.circuits.readouts import Readout, excited
from qexp.errors import UserError
from qexp.learning import adam
from qexp.learning.dense import DenseAutoencoder, DenseClassifier
from qexp.learning.objective import Objective
from qexp.learning.optimizers import Adam, AdamUntilFlat

X = np.random.default_rng(0).normal(size=(45, 4))
y = np.arange(len(X)) % 3
x, w = ParameterVector("x", 8), ParameterVector("w", 4)
# 45 rows in minibatches of 19 leave tiles of 3 and 7 rows.
ADAM = Adam(learning_rate=0.05, epochs=3, batch_size=19)


@dataclass
class Given(a.Architecture):
    circuit: QuantumCircuit
    readout: Readout
    inputs: int = 4
    feed: Feed = Feed()  # noqa: RUF009
    multiclass = True

    def design(self, components, classes):
        return a.Blueprint(self.circuit, x[: self.inputs], w, self.readout, self.feed)


def formulas(qubits=3, inputs=4):
    circuit = QuantumCircuit(qubits)
    for index in range(inputs):
        circuit.ry(w[index % 4] * x[index] + (x[0] * x[1]).sin(), index % qubits)
        circuit.rx(w[0] * w[1] + w[index % 4].exp(), index % qubits)
        circuit.cx(index % qubits, (index + 1) % qubits)
    for qubit in range(qubits):
        circuit.rx(x[qubit % 4] + 1, qubit)
        circuit.ry(w[qubit % 4], qubit)
    return circuit


def amplitudes():
    circuit = QuantumCircuit(3)
    circuit.append(AmplitudeEncoding([x[index] + w[index] for index in range(4)]), [0, 2])
    return circuit.compose(formulas())


def measured(qubits):
    circuit = QuantumCircuit(5, len(qubits)).compose(formulas(5))
    circuit.measure(qubits, range(len(qubits)))
    return circuit


def routed():
    line = CouplingMap.from_line(4)
    return transpile(formulas(), coupling_map=line, initial_layout=[3, 0, 1], seed_transpiler=0)


MODELS = {
    "V1": a.QsvmRqnnV1(timesteps=2),
    "qsvm_qnn": a.Qnn(similarity=True),
    "vqc": a.Vqc(),
    "bqae": a.Bqae(),
    "fidelity": a.FidelityAutoencoder(),
    "reuploading": a.Reuploading(layers=2),
    "dressed": a.Dressed(layers=2),
    "iqp": a.IqpVariational(layers=2, repeats=2),
    "circuit_centric": a.CircuitCentric(layers=2),
    "nn": DenseClassifier(),
    "cae": DenseAutoencoder(),
    "paulis": Given(formulas(), a.PauliReadout(["IXY", {"ZZI": 2, "YII": 1}, "XXX"], "softmax")),
    "many Z": Given(
        formulas(6),
        a.PauliReadout([{"IIIIIZ": 1, "IZIIII": 2}, {"ZIIIII": 1, "IIIZII": 1}, {"IIZIII": 1, "IIIIZI": 1}]),
    ),
    "copies": Given(formulas(inputs=8), Readout(excited(3, [1]), "normalise"), 8, AgainstCentroids()),
    "amplitudes": Given(amplitudes(), Readout(excited(3, [0, 1, 2]), "normalise")),
    "some bits": Given(measured([3, 1]), Readout(np.eye(4)[:, :3], "normalise")),
    "some marginals": Given(measured([4, 2, 0, 1]), Readout(excited(4, [0, 1, 3]), "softmax")),
    "routed": Given(routed(), a.PauliReadout(["IIZ", "IXI", "ZIZ"])),
}


def fitted(model, optimizer=ADAM, rows=X):
    kind = QuantumAutoencoder if model.task == "anomaly" else QuantumClassifier
    return kind(model, optimizer=optimizer, random_state=0).fit(rows, y)


def assert_both_ways_agree(monkeypatch, *arguments):
    with monkeypatch.context() as patch:
        patch.delattr(Objective, "gradient")
        compiled = fitted(*arguments)
    monkeypatch.setattr(Objective, "compiled", lambda *_: None)
    plain = fitted(*arguments)
    np.testing.assert_allclose(np.concatenate(compiled.losses_), np.concatenate(plain.losses_), rtol=1e-7)
    # Adam scales a gradient up to a full step, so rounding shows in a weight that has no effect.
    np.testing.assert_allclose(compiled.weights_, plain.weights_, atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_a_compiled_fit_ends_where_one_in_numpy_does(name, monkeypatch):
    assert_both_ways_agree(monkeypatch, MODELS[name])


def test_a_compiled_fit_goes_on_across_calls_and_blocks_and_stops_at_the_same_step(monkeypatch):
    monkeypatch.setattr(adam, "_STEPS_A_CALL", 7)
    assert_both_ways_agree(monkeypatch, a.Dressed(layers=1), AdamUntilFlat(learning_rate=0.03, window=130))


@pytest.mark.parametrize("scale", [1e-9, 30, 1e6])
def test_saturated_and_tiny_units_follow_numpy(scale, monkeypatch):
    assert_both_ways_agree(monkeypatch, DenseAutoencoder(), ADAM, scale * X)


def test_adam_follows_its_definition():
    model = fitted(DenseAutoencoder(), Adam(learning_rate=0.1, epochs=2, batch_size=30))
    scorer = model.scorer_
    rng = np.random.default_rng(np.random.RandomState(0).randint(2**31))
    weights, mean, square = scorer.network.start(scorer.centroids, rng), 0, 0
    subsets = [subset for _ in range(2) for subset in np.split(rng.permutation(len(X)), [30])]
    for step, subset in enumerate(subsets, 1):
        outputs, pullback = scorer.network.compile(None)(X[subset]).vjp(weights)
        gradient = pullback(2 * (outputs - X[subset]) / outputs.size)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        weights = weights - 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    np.testing.assert_allclose(model.weights_, weights, atol=1e-9)


def test_a_formula_that_leaves_its_domain_in_a_compiled_fit_is_named():
    circuit = formulas()
    circuit.ry((0.2 + w[0] * x[0]).log(), 0)
    with pytest.raises(UserError, match=r"The formula .*log.* has no finite real value"):
        fitted(Given(circuit, Readout(excited(3, [0, 1, 2]), "softmax")), Adam(learning_rate=1.0))


def test_a_users_own_read_out_code_is_run_and_not_traced():
    class Clipped(Readout):
        def _linked(self, values, copies):
            return super()._linked(np.clip(values, 0, 1), copies)

    table = excited(3, [0, 1, 2])
    own, plain = (fitted(Given(formulas(), kind(table, "softmax"))) for kind in (Clipped, Readout))
    np.testing.assert_allclose(own.losses_, plain.losses_, rtol=1e-7)


def test_a_network_too_large_to_trace_still_trains():
    (losses,) = fitted(DenseAutoencoder(), ADAM, np.tile(X, 20) / 3).losses_
    assert np.isfinite(losses).all()
    assert len(losses) == 3
