"""The engine that runs circuits on any Qiskit `SamplerV2`, which is the way to hardware."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from math import ceil
from typing import Any, Self, get_args

import numpy as np
from qiskit.circuit import Parameter, QuantumCircuit
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qexp.engines import ibm
from qexp.engines.aer import check_width
from qexp.engines.base import Engine, Program
from qexp.engines.extrapolation import extrapolating
from qexp.engines.folding import folded_on_device
from qexp.engines.hardware import devices, qiskit_samplers
from qexp.engines.hardware.ledger import Ledger, cost
from qexp.engines.hardware.sampler_runners import LocalRunner, PaidRunner
from qexp.engines.reading.parsing import parse
from qexp.engines.reading.written import as_written
from qexp.engines.shift import ShiftProgram, Skeleton
from qexp.errors import UserError, require

_SIMULATORS = ("fake", "aer", "basic", "generic")


@dataclass(frozen=True, kw_only=True)
class SamplerEngine(Engine):
    """Frequencies from a sampler; gradients are by parameter shift.

    With neither `sampler` nor `backend` it uses Aer's sampler on this machine, which alone can apply
    `noise` and a `device`. Anything else is taken to cost money, and runs only within a `budget`.

    Use it in a `with` block to say where the job ends. The block's end closes the engine's batch or session,
    and after an error it keeps the calls that were paid for. Without one, that happens when Python exits.

    Attributes:
        device: A fake IBM device, such as `fake_manila`, for the local sampler.
        layout: The device's or back end's qubit for each of the circuit's; None lets the transpiler choose.
        sampler: Any `SamplerV2`.
        backend: The `BackendV2` to transpile for, by default the sampler's. Given alone, it gets a sampler.
        pass_manager: Transpiles in place of Qiskit's preset for the back end.
        mode: How an IBM `backend` that is given alone gets its jobs: in one `batch`, which is the default,
            in one `session`, or each as a `job` of its own.
        mitigate_readout: Undo the read-out error that the device or back end reports.
        budget: The most shots that this engine and all its copies may submit.
        batch: The most circuits in one call.
        retries: Further attempts at a call that failed.
        retry_wait: Seconds before the first of them; each later wait is twice as long.
        ledger: The account that copies share. A new one starts with nothing spent.
    """

    shots: int = 1024
    device: str | None = None
    layout: tuple[int, ...] | None = None
    sampler: Any = None
    backend: Any = None
    pass_manager: Any = None
    mode: ibm.Mode | None = None
    mitigate_readout: bool = False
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
        if self.mode is not None:
            require(self.mode in get_args(ibm.Mode), f"engine.mode={self.mode}: give batch, session or job.")
            require(
                self.sampler is None and ibm.is_ibms(self.backend),
                "engine.mode needs an IBM back end, and no engine.sampler, which has its own mode.",
            )
        on_device = self.device is not None or self.target_backend is not None
        if self.local:
            require(self.pass_manager is None, "engine.pass_manager needs engine.sampler or engine.backend.")
        else:
            self._check_own_objects()
        devices.check_options(
            on_device=on_device, layout=self.layout, noise=self.noise, mitigate=self.mitigate_readout
        )

    def _check_own_objects(self) -> None:
        simulated = "engine.device" if self.noise is None else "a noise channel"
        require(
            self.noise is None and self.device is None,
            f"A sampler or back end of your own cannot apply {simulated}: leave that out, or use engine=aer.",
        )
        require(
            self.layout is None or self.pass_manager is None,
            "engine.pass_manager chooses the layout itself: give the layout to it, not to engine.layout.",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        self.ledger.end_job(finished=kind is None)
        self.ledger.close()

    def __deepcopy__(self, memo: dict) -> "SamplerEngine":
        # A sampler is a connection, and a copy of the seeds would repeat draws that are paid for.
        return self

    @property
    def local(self) -> bool:
        """Whether it runs on Aer's sampler on this machine, which costs nothing."""
        return self.sampler is None and self.backend is None

    @property
    def simulates(self) -> bool:
        """Whether its sampler or back end is known to be a simulator."""
        if self.target_backend is not None:
            return self.target_backend.name.startswith(_SIMULATORS)
        return self.local or isinstance(self.sampler, AerSampler)

    @property
    def target_backend(self) -> Any:
        """The back end of the user's own that circuits are transpiled for, if any."""
        return qiskit_samplers.backend_of(self.sampler) if self.backend is None else self.backend

    @property
    def shots_sent(self) -> int:
        """What each circuit takes from the budget: `shots`, unless the sampler's twirling changes that."""
        return ibm.shots_sent(self.sampler, self.shots)

    def circuits_per_call(self, qubits: int = 1) -> int:
        """A call's samples, and their frequencies, must fit in memory and within IBM's limit for a job."""
        return max(1, min(self.batch, 2**22 // max(self.shots_sent, 2**qubits)))

    def device_seconds(self, circuits: int) -> float:
        """About the time that an IBM device takes to run so many circuits."""
        return ibm.device_seconds(circuits * self.shots_sent, ceil(circuits / self.circuits_per_call()))

    def next_seed(self) -> int | None:
        """A seed for one call; None for what is not seeded, and for hardware, which cannot be."""
        return None if self._seeds is None else int(self._seeds.integers(2**31))

    @cached_property
    def _seeds(self) -> np.random.Generator | None:
        own = qiskit_samplers.own_seed(self.sampler)
        seedable = self.target_backend is None or self.simulates
        seeds = [seed for seed in (self.seed if seedable else None, own) if seed is not None]
        return np.random.default_rng(np.random.SeedSequence(seeds)) if seeds else None

    def compile(
        self, circuit: QuantumCircuit, inputs: Sequence[Parameter], weights: Sequence[Parameter]
    ) -> Program:
        parsed = parse(
            circuit, inputs, weights, check_width=partial(check_width, density=self.noise is not None)
        )
        runner = LocalRunner if self.local else PaidRunner
        prepare = partial(ShiftProgram, runner_for=lambda slots: runner(self, slots.skeleton))
        transpiled = any(part is not None for part in (self.device, self.target_backend, self.pass_manager))
        return as_written(parsed, extrapolating(self, prepare, transpiled=transpiled))

    def footprint(self, circuit: QuantumCircuit) -> dict[str, int]:
        """`transpiled_depth` and `transpiled_two_qubit_gates`; empty with nothing to transpile for."""
        physical = self.transpiled(devices.skeleton_of(circuit))
        return {} if physical is None else devices.footprint(physical)

    def announce(self, circuits: int) -> str:
        """State the circuits and shots, and refuse them if they need a budget that they do not have."""
        circuits *= len(self.folds)
        self.afford(circuits)
        where = self.device or getattr(self.target_backend, "name", None) or type(self.sampler).__name__
        where = "a local sampler" if self.local and self.device is None else where
        within = "" if self.budget is None else f", within a budget of {self.budget:,}"
        return f"{cost(circuits, self.shots_sent)}, on {where}{within}."

    def afford(self, circuits: int) -> None:
        """Refuse these circuits unless the budget covers them."""
        require(
            self.local or self.budget is not None or not circuits,
            f"{cost(circuits, self.shots_sent)}. A sampler or back end of your own runs only within a "
            "budget: set engine.budget to the most shots that it may use.",
        )
        self.ledger.check(circuits, self.shots_sent, self.budget)

    def transpiled(self, skeleton: Skeleton) -> QuantumCircuit | None:
        """The measured circuit in the device's gates; None with nothing to transpile for."""
        if self.pass_manager is not None:
            return _managed(skeleton, self.pass_manager)
        backend = self.target_backend if self.device is None else devices.fake_device(self.device)
        return None if backend is None else devices.transpiled(skeleton, backend, self.layout)


@lru_cache(maxsize=64)
def _managed(skeleton: Skeleton, pass_manager: Any) -> QuantumCircuit:
    return folded_on_device(pass_manager.run(skeleton.circuit(range(skeleton.qubits))), skeleton.folds)
