"""Cases that time the batched engine alone, on random angles, against other simulators."""

from functools import partial

import numpy as np

from qexp.architectures.base import Network
from qexp.architectures.blueprint import Blueprint
from qexp.arrays import Floats
from qexp.circuits.channels import Noise
from qexp.engines import BatchedEngine
from qexp.engines.gates import parse
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.peers import Peer

Peers = dict[type[Peer], int | None]
"""Each simulator, with the most rows that it is given."""


def case(
    name: str,
    model: Network,
    *,
    rows: int,
    peers: Peers,
    gradient: bool = False,
    fresh: bool = False,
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
        fresh: Count `bind` in our time, as for a minibatch or a prediction. A full-batch fit binds once.
        noise: The channel after every gate, if any.
        target: The lead that we aim for.
    """
    assert isinstance(model, Blueprint)
    circuit, rng = parse(model.circuit, model.inputs, model.weights), np.random.default_rng(0)
    X, weights = rng.uniform(-np.pi, np.pi, (rows, circuit.inputs)), rng.uniform(-1, 1, circuit.weights)
    cotangent = rng.normal(size=(rows, 2**circuit.qubits))

    def ours(size: int) -> Run:
        program = BatchedEngine(noise=noise).compile(model.circuit, model.inputs, model.weights)
        own_rows, own_cotangent = X[:size], cotangent[:size]
        bound = program.bind(own_rows)

        def run() -> tuple[Floats, ...]:
            batch = program.bind(own_rows) if fresh else bound
            if not gradient:
                return (batch.probabilities(weights),)
            probabilities, pullback = batch.vjp(weights)
            return probabilities, pullback(own_cotangent)

        return run

    def theirs(simulator: type[Peer], size: int) -> Run:
        peer = simulator(circuit, noise)
        own_rows, own_cotangent = peer.place(X[:size]), peer.place(cotangent[:size])
        if gradient:
            return lambda: peer.gradient(own_rows, weights, own_cotangent)
        return lambda: (peer.probabilities(own_rows, weights),)

    contenders = [Contender(peer.name, partial(theirs, peer), most) for peer, most in peers.items()]
    return Case(name=name, size=rows, ours=ours, peers=contenders, target=target)
