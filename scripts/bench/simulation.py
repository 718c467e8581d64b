"""Cases that time the batched engine alone, on random angles, against other simulators."""

from functools import partial

import numpy as np

from qexp.architectures.base import Network
from qexp.architectures.blueprint import Blueprint
from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines import BatchedEngine
from qexp.engines.observables import Observables
from qexp.engines.reading.parsing import parse
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.peers import Peer, on_catalyst

Peers = dict[type[Peer], int | None]
"""Each simulator, with the most rows that it is given."""


def case(
    name: str,
    model: Network,
    *,
    rows: int,
    peers: Peers,
    gradient: bool = False,
    bound: bool = False,
    read: int | None = None,
    catalyst: bool = False,
    noise: Noise | None = None,
    target: float | None = None,
) -> Case:
    """Time the probabilities, and optionally the gradient in the weights, of one circuit on many rows.

    Args:
        name: The case's name.
        model: The circuit, its inputs and its weights.
        rows: How many circuits to run.
        peers: The other simulators.
        gradient: Also pull a cotangent back.
        bound: Leave `bind` out of our time, as in a full-batch fit, which binds once. Otherwise we start
            from raw angles, as the peers always do.
        read: Time the expectation of Z on this qubit, and not the probabilities.
        catalyst: Add Lightning under Catalyst, whose adjoint gradient needs an expectation.
        noise: The channel after every gate, if any.
        target: The lead that we aim for.
    """
    assert isinstance(model, Blueprint)
    circuit, rng = parse(model.circuit, model.inputs, model.weights).gates, np.random.default_rng(0)
    X, weights = rng.uniform(-np.pi, np.pi, (rows, circuit.inputs)), rng.uniform(-1, 1, circuit.weights)
    cotangent = rng.normal(size=(rows, 2**circuit.qubits if read is None else 1))

    def ours(size: int) -> Run:
        program = BatchedEngine(noise=noise).compile(model.circuit, model.inputs, model.weights)
        own_rows, own_cotangent = X[:size], cotangent[:size]
        kept = program.bind(own_rows)
        observables = None if read is None else Observables.of(("Z" + "I" * read).rjust(circuit.qubits, "I"))

        def of_probabilities() -> tuple[Floats, ...]:
            batch = kept if bound else program.bind(own_rows)
            if not gradient:
                return (batch.probabilities(weights),)
            probabilities, pullback = batch.vjp(weights)
            return probabilities, pullback(own_cotangent)

        def of_expectations() -> tuple[Floats, ...]:
            batch = kept if bound else program.bind(own_rows)
            if not gradient:
                return (batch.expectations(weights, observables),)
            expectations, pullback = batch.expectations_vjp(weights, observables, inputs=False)
            return expectations, pullback(own_cotangent)[0]

        return of_probabilities if read is None else of_expectations

    def theirs(simulator: type[Peer], size: int) -> Run:
        peer = simulator(circuit, noise, read)
        own_rows, own_cotangent = peer.place(X[:size]), peer.place(cotangent[:size])
        if gradient:
            return lambda: peer.gradient(own_rows, weights, own_cotangent)
        return lambda: (peer.probabilities(own_rows, weights),)

    def under_catalyst(size: int) -> Run:
        return on_catalyst.measure(circuit, read, X[:size], weights, cotangent[:size] if gradient else None)

    contenders = [Contender(peer.name, partial(theirs, peer), most) for peer, most in peers.items()]
    if catalyst:
        contenders.append(Contender(on_catalyst.NAME, under_catalyst, 400))
    return Case(name=name, size=rows, ours=ours, peers=contenders, target=target)
