"""The engine that runs circuits on any Qiskit `SamplerV2`, which is the way to hardware."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit.quantum_info import Kraus
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qexp.arrays import Floats
from qexp.cache import content_key
from qexp.engines import devices, primitives
from qexp.engines.aer import check_width
from qexp.engines.base import Engine, Program
from qexp.engines.gates import Gate
from qexp.engines.ledger import Ledger, cost, kept_folder
from qexp.engines.parsing import parse
from qexp.engines.shift import NOISE, Runner, ShiftProgram, Skeleton
from qexp.engines.written import as_written
from qexp.environment import cores
from qexp.errors import UserError, require
from qexp.progress import bar

_SIMULATORS = ("fake", "aer", "basic", "generic")
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SamplerEngine(Engine):
    """Frequencies from a sampler; gradients are by parameter shift.

    With neither `sampler` nor `backend` it uses Aer's sampler on this machine, which alone can apply
    `noise` and a `device`. Anything else is taken to cost money, and runs only within a `budget`.

    Attributes:
        device: A fake IBM device, such as `fake_manila`, for the local sampler.
        layout: The device's or back end's qubit for each of the circuit's; None lets the transpiler choose.
        sampler: Any `SamplerV2`.
        backend: The `BackendV2` to transpile for, by default the sampler's. Given alone, it gets a sampler.
        pass_manager: Transpiles in place of Qiskit's preset for the back end.
        budget: The most shots that this engine and all its copies may submit.
        batch: The most circuits in one call.
        retries: Further attempts at a call that failed.
        retry_wait: Seconds before the first of them; each later wait is twice as long.
        ledger: The account that copies share. A new one starts a new job.
    """

    shots: int = 1024
    device: str | None = None
    layout: tuple[int, ...] | None = None
    sampler: Any = None
    backend: Any = None
    pass_manager: Any = None
    budget: int | None = None
    batch: int = 300
    retries: int = 3
    retry_wait: float = 2.0
    ledger: Any = field(default_factory=Ledger, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.shots, "engine.shots=null: a sampler needs a number of shots; engine=aer is exact.")
        for name, least in {"budget": 0, "batch": 1, "retries": 0, "retry_wait": 0}.items():
            value = getattr(self, name)
            require(value is None or value >= least, f"engine.{name}={value}: give {least} or more.")
        for name, needs in {"sampler": "run", "backend": "target", "pass_manager": "run"}.items():
            value = getattr(self, name)
            if value is not None and (needs not in dir(value) or isinstance(value, type)):
                raise UserError(
                    f"engine.{name}={value!r} is no Qiskit {name.replace('_', ' ')}: give the object, or "
                    "in YAML its `_target_`. For a fake IBM device by name, set engine.device."
                )
        if self.layout is not None:
            object.__setattr__(self, "layout", tuple(self.layout))
        if self._local:
            require(self.pass_manager is None, "engine.pass_manager needs engine.sampler or engine.backend.")
            devices.check_options(on_device=self.device is not None, layout=self.layout, noise=self.noise)
            return
        simulated = "engine.device" if self.noise is None else "a noise channel"
        require(
            self.noise is None and self.device is None,
            f"A sampler or back end of your own cannot apply {simulated}: leave that out, or use engine=aer.",
        )
        require(
            self.layout is None or self.pass_manager is None,
            "engine.pass_manager chooses the layout itself: give the layout to it, not to engine.layout.",
        )
        devices.check_options(on_device=self._backend is not None, layout=self.layout, noise=None)

    def __deepcopy__(self, memo: dict) -> "SamplerEngine":
        # A sampler is a connection, and a copy of the seeds would repeat draws that are paid for.
        return self

    @property
    def _local(self) -> bool:
        return self.sampler is None and self.backend is None

    @property
    def _backend(self) -> Any:
        return primitives.backend_of(self.sampler) if self.backend is None else self.backend

    @cached_property
    def _seeds(self) -> np.random.Generator | None:
        """A seed for each call; None for what is not seeded, and for hardware, which cannot be."""
        own = primitives.own_seed(self.sampler)
        simulated = self._backend is None or self._backend.name.startswith(_SIMULATORS)
        seeds = [seed for seed in (self.seed if simulated else None, own) if seed is not None]
        return np.random.default_rng(np.random.SeedSequence(seeds)) if seeds else None

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        parsed = parse(
            circuit, inputs, weights, check_width=partial(check_width, density=self.noise is not None)
        )
        return as_written(
            parsed, lambda gates: ShiftProgram(gates, lambda slots: _Runner(self, slots.skeleton))
        )

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates`; empty with nothing to transpile for."""
        physical = self._transpiled(devices.skeleton_of(circuit))
        return {} if physical is None else devices.footprint(physical)

    def announce(self, circuits: int) -> str:
        """State the circuits and shots, and refuse them if they need a budget that they do not have."""
        self._afford(circuits)
        where = self.device or getattr(self._backend, "name", None) or type(self.sampler).__name__
        where = "a local sampler" if self._local and self.device is None else where
        within = "" if self.budget is None else f", within a budget of {self.budget:,}"
        return f"{cost(circuits, self.shots)}, on {where}{within}."

    def _afford(self, circuits: int) -> None:
        require(
            self._local or self.budget is not None or not circuits,
            f"{cost(circuits, self.shots)}. A sampler or back end of your own runs only within a budget: "
            "set engine.budget to the most shots that it may use.",
        )
        self.ledger.check(circuits, self.shots, self.budget)

    def _transpiled(self, skeleton: Skeleton) -> QuantumCircuit | None:
        if self.pass_manager is not None:
            return _managed(skeleton, self.pass_manager)
        backend = self._backend if self.device is None else devices.fake_device(self.device)
        return None if backend is None else devices.transpiled(skeleton, backend, self.layout)


@lru_cache(maxsize=64)
def _managed(skeleton: Skeleton, pass_manager: Any) -> QuantumCircuit:
    return pass_manager.run(skeleton.circuit(range(skeleton.qubits)))


def _local(
    engine: SamplerEngine, skeleton: Skeleton, placed: devices.Placed | None
) -> tuple[Any, QuantumCircuit]:
    """Aer's sampler, and the circuit with the engine's noise written into it."""
    noise, measured = engine.noise, range(skeleton.qubits) if placed is None else placed.measured
    skeleton = skeleton if placed is None else placed.skeleton
    if noise is not None and noise.placement == "readout":
        gates = [gate for gate in skeleton.gates if gate.name != NOISE]
        skeleton = skeleton._replace(gates=(*gates, *(Gate(NOISE, (qubit,)) for qubit in measured)))
    options = {
        # One evolution serves all the shots, where the default would follow a trajectory for each.
        "method": "density_matrix" if noise or placed else "statevector",
        "noise_model": placed.noise_model() if placed else None,
        "max_parallel_threads": cores() if skeleton.qubits > 6 else 1,
    }
    channel = Kraus(list(noise.kraus)).to_instruction() if noise else None
    return AerSampler(options={"backend_options": options}), skeleton.circuit(measured, channel)


class _Runner(Runner):
    def __init__(self, engine: SamplerEngine, skeleton: Skeleton) -> None:
        self._engine, self._placed = engine, None
        # A call's samples, and their frequencies, must fit in memory and within IBM's limit for a job.
        self.chunk = max(1, min(engine.batch, 2**22 // max(engine.shots, 2**skeleton.qubits)))
        if engine.device is not None:
            self._placed = devices.place(skeleton, devices.fake_device(engine.device), engine.layout)
        if engine._local:
            self._sampler, self._circuit = _local(engine, skeleton, self._placed)
        else:
            self._sampler = (
                primitives.sampler_for(engine.backend) if engine.sampler is None else engine.sampler
            )
            self._circuit = engine._transpiled(skeleton) or skeleton.circuit(range(skeleton.qubits))
        # Transpiling drops rotations that cannot change an outcome, and their slots with them.
        self._columns = [slot.index for slot in self._circuit.parameters]
        # Qiskit's preset may choose other qubits after a calibration, which must not stop a resumption.
        steps = [
            (
                step.name,
                [self._circuit.find_bit(qubit).index for qubit in step.qubits],
                list(map(str, step.params)),
            )
            for step in (self._circuit.data if engine.pass_manager is not None else ())
        ]
        where = primitives.describe(self._sampler, engine._backend)
        self._identity = repr((where, skeleton, steps, engine.layout, engine.shots, engine.seed)).encode()

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        engine, ledger = self._engine, self._engine.ledger
        with ledger.request(), bar("Sampling circuits", circuits) as advance:
            engine._afford(max(0, circuits - ledger.unseen))
            for angles in chunks:
                # Drawn for a kept call too, so that a resumed run goes on as an unbroken one would.
                seed = None if engine._seeds is None else int(engine._seeds.integers(2**31))
                if engine._local:
                    yield self._call(angles if self._placed is None else self._placed.angles(angles), seed)
                else:
                    key = content_key(b"%b %d %b" % (self._identity, len(angles), angles.tobytes()))
                    if (result := ledger.take(key)) is None:
                        result = self._retried(angles, seed)
                        ledger.record(key, result)
                    yield result
                advance(len(angles))

    def _call(self, angles: Floats, seed: int | None, jobs: list | None = None) -> Floats:
        engine = self._engine
        with primitives.seeded(self._sampler, seed):
            with engine.ledger.spending(len(angles), engine.shots, engine.budget):
                job = self._sampler.run([(self._circuit, angles[:, self._columns])], shots=engine.shots)
            if jobs is not None:
                jobs.append(job)
            return _read(job, len(angles))

    def _retried(self, angles: Floats, seed: int | None) -> Floats:
        engine, jobs, failure = self._engine, list[Any](), None
        for attempt in range(engine.retries + 1):
            if attempt:
                wait = engine.retry_wait * 2 ** (attempt - 1)
                _log.warning("A sampler call failed (%s); trying again in %g s.", failure, wait)
                time.sleep(wait)
            for job in jobs:  # Often only the connection was lost, and the job has its result after all.
                with suppress(Exception):
                    return _read(job, len(angles))
            try:
                return self._call(angles, seed, jobs)
            except UserError as error:
                after = f"A sampler call failed ({failure}), and is charged. " if jobs else ""
                raise UserError(f"{after}{error}") from error
            except Exception as error:
                cause, failure = error, f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
        raise UserError(
            f"The sampler failed on each of {engine.retries + 1} attempts ({failure}). Run the same command "
            f"again: the calls that finished are kept in {kept_folder()} and will not be repeated."
        ) from cause


def _read(job: Any, circuits: int) -> Floats:
    return primitives.frequencies(job.result()[0].data.meas, circuits)
