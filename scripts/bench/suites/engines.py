"""The Aer and sampler engines, shots, and sweeps over every noise channel, on V1's circuit."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from qexp.architectures import Blueprint, QsvmRqnnV1
from qexp.arrays import Floats
from qexp.circuits.channels import CHANNELS, Noise
from qexp.engines import AerEngine, BatchedEngine, SamplerEngine
from qexp.engines.base import Engine
from qexp.engines.reading.parsing import parse
from qexp.evaluation.noise import NoiseSweep
from scripts.bench.harness import Case, Contender, Run
from scripts.bench.peers import Peer
from scripts.bench.peers.on_qiskit import SHOTS, Aer, AerSampler, OnAerEngine
from scripts.bench.peers.on_qulacs import Qulacs

_MODEL = QsvmRqnnV1().blueprint(8, 2)
assert isinstance(_MODEL, Blueprint)
_PARTS = _MODEL.circuit, _MODEL.inputs, _MODEL.weights
_SAMPLING = 6 * np.sqrt(0.5 / SHOTS)  # six deviations of the gap between two estimates of a probability


def cases() -> Iterator[Case]:
    """Compiling, binding and running are all timed, as in scoring a fold."""
    engines: dict[str, tuple[Engine, type[Peer]]] = {
        "engine=aer": (AerEngine(), Aer),
        "engine=aer with shots": (AerEngine(shots=SHOTS, seed=0), AerSampler),
        "engine=batched with shots": (BatchedEngine(shots=SHOTS, seed=0), AerSampler),
        "engine=sampler": (SamplerEngine(shots=SHOTS, seed=0), AerSampler),
    }
    for name, (engine, peer) in engines.items():
        for rows in 10, 200 if engine.shots else 2_000:
            yield Case(
                name=f"{name}, {rows:,} circuits",
                size=rows,
                ours=partial(_ours, [engine]),
                peers=[Contender(peer.name, partial(_theirs, peer, [None]))],
                tolerance=_SAMPLING if engine.shots else 1e-9,
            )
    yield Case(
        name="V1 gradient under fake_manila, 64 circuits",
        size=64,
        ours=partial(_device_gradient, BatchedEngine),
        peers=[Contender("engine=aer", partial(_device_gradient, AerEngine), 8)],
        target=100,
    )
    sweeps: dict[str, dict[type[Peer], int | None]] = {
        "readout": {OnAerEngine: None},
        "gate": {Aer: None, Qulacs: 10},
    }
    for placement, peers in sweeps.items():
        sweep = NoiseSweep(channels=tuple(CHANNELS), strengths=(0.05, 0.3), placement=placement)  # type: ignore[arg-type]
        noises = list(sweep.points().values())
        yield Case(
            name=f"Sweep of {len(noises)} {placement} noise settings, 400 circuits",
            size=400,
            ours=partial(_ours, [BatchedEngine(noise=noise) for noise in noises]),
            peers=[
                Contender(peer.name, partial(_theirs, peer, noises), most) for peer, most in peers.items()
            ],
        )


def _angles(rows: int) -> tuple[Floats, Floats]:
    rng = np.random.default_rng(0)
    weights = rng.uniform(-1, 1, len(_PARTS[2]))
    return rng.uniform(-np.pi, np.pi, (rows, len(_PARTS[1]))), weights


def _ours(engines: Sequence[Engine], rows: int) -> Run:
    X, weights = _angles(rows)
    return lambda: [engine.compile(*_PARTS).bind(X).probabilities(weights) for engine in engines]


def _device_gradient(kind: type[AerEngine | BatchedEngine], rows: int) -> Run:
    """Compiling is left out, as a fit does it once."""
    (X, weights), program = _angles(rows), kind(device="fake_manila").compile(*_PARTS)

    def run() -> tuple[Floats, Floats]:
        probabilities, pullback = program.bind(X).vjp(weights)
        return probabilities, pullback(probabilities)

    return run


def _theirs(peer: type[Peer], noises: Sequence[Noise | None], rows: int) -> Run:
    angles, circuit = _angles(rows), parse(*_PARTS).gates
    return lambda: [peer(circuit, noise).probabilities(*angles) for noise in noises]
