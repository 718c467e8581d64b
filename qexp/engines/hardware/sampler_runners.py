"""Runs one circuit at many angles for `SamplerEngine`: on Aer's sampler here, or on one that costs money."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any

from qiskit.circuit import QuantumCircuit
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Kraus
from qiskit_aer.primitives import SamplerV2 as AerSampler

from qexp.arrays import Floats
from qexp.cache import content_key
from qexp.engines import ibm
from qexp.engines.hardware import devices, qiskit_samplers
from qexp.engines.hardware.journal import Call
from qexp.engines.hardware.readout_errors import check_mitigation, mitigated, reported_confusion
from qexp.engines.hardware.submission import Submission, queued_together
from qexp.engines.shift import Runner, Skeleton, at_markers
from qexp.environment import cores
from qexp.errors import require
from qexp.progress import bar

if TYPE_CHECKING:
    from qexp.engines.sampler import SamplerEngine


class _SamplerRunner(Runner):
    def __init__(
        self, engine: "SamplerEngine", logical: Skeleton, circuit: QuantumCircuit, confusion: Floats | None
    ) -> None:
        self._engine, self._circuit, self._confusion = engine, circuit, confusion
        # Aer runs a dynamic circuit shot by shot, and gives the rows of one call overlapping seeds.
        self.chunk = 1 if logical.dynamic and engine.simulates else engine.circuits_per_call(logical.qubits)
        # Transpiling drops rotations that cannot change an outcome, and their slots with them.
        self._columns = [slot.index for slot in circuit.parameters]
        if confusion is not None:
            check_mitigation(confusion)

    def _submit(self, sampler: Any, angles: Floats) -> Any:
        return sampler.run([(self._circuit, angles[:, self._columns])], shots=self._engine.shots)


class LocalRunner(_SamplerRunner):
    """Aer's sampler, with the engine's noise and device. A call that is lost costs only time."""

    def __init__(self, engine: "SamplerEngine", logical: Skeleton) -> None:
        noise, skeleton, placed = engine.noise, logical, None
        if engine.device is not None:
            placed = devices.Device(engine.device, engine.layout).place(logical)
            skeleton = placed.skeleton
        measured = range(logical.qubits) if placed is None else placed.measured
        if noise is not None and noise.placement == "readout":
            skeleton = skeleton.with_noise_at_measurements(measured)
        options = {
            # One evolution serves all the shots, where the default would follow a trajectory for each.
            "method": "density_matrix" if noise or placed else "statevector",
            "noise_model": placed.noise_model() if placed else None,
            "max_parallel_threads": cores() if skeleton.qubits > 6 else 1,
        }
        self._sampler, self._placed = AerSampler(options={"backend_options": options}), placed
        markers = at_markers(Kraus(list(noise.kraus)).to_instruction(), skeleton.qubits) if noise else {}
        markers |= placed.delays if placed else {}
        confusion = placed.confusion if placed and engine.mitigate_readout else None
        super().__init__(engine, logical, skeleton.circuit(measured, markers), confusion)

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        engine = self._engine
        engine.afford(circuits)
        with bar("Sampling circuits", circuits) as advance:
            for logical in chunks:
                engine.ledger.charge(len(logical), engine.shots, engine.budget)
                angles = logical if self._placed is None else self._placed.angles(logical)
                with qiskit_samplers.seeded(self._sampler, engine.next_seed()):
                    frequencies = _frequencies(len(angles), self._submit(self._sampler, angles))
                yield _corrected(frequencies, self._confusion)
                advance(len(angles))


class PaidRunner(_SamplerRunner):
    """A sampler or back end of the user's own, every call of which is in the ledger's journal."""

    def __init__(self, engine: "SamplerEngine", skeleton: Skeleton) -> None:
        require(
            not (skeleton.dynamic and isinstance(engine.sampler, StatevectorSampler)),
            "Qiskit's StatevectorSampler cannot sample a circuit that resets or measures on the way: leave "
            "engine.sampler out, to use Aer's.",
        )
        backend = self._backend = engine.target_backend
        self._service = ibm.service_of(backend)
        self._sampler = qiskit_samplers.sampler_for(backend) if engine.sampler is None else engine.sampler
        circuit = engine.transpiled(skeleton) or skeleton.circuit(range(skeleton.qubits))
        confusion = None
        if engine.mitigate_readout:
            confusion = reported_confusion(backend, devices.read_qubits(circuit))
        super().__init__(engine, skeleton, circuit, confusion)
        # Qiskit's preset may choose other qubits after a calibration, which must not stop a resumption.
        steps = [
            (step.name, [circuit.find_bit(qubit).index for qubit in step.qubits], list(map(str, step.params)))
            for step in (circuit.data if engine.pass_manager is not None else ())
        ]
        where = qiskit_samplers.describe(self._sampler, backend)
        settings = engine.layout, engine.shots, engine.seed, engine.mitigate_readout
        self._identity = repr((where, skeleton, steps, settings)).encode()

    def run(self, chunks: Iterable[Floats], circuits: int) -> Iterator[Floats]:
        engine, journal = self._engine, self._engine.ledger.journal
        engine.afford(max(0, circuits - journal.paid_circuits))
        with journal.request() as call_for, bar("Sampling circuits", circuits) as advance:
            # Only IBM's jobs can be found again after a crash, so no others are left waiting in a queue.
            for group in ([chunk] for chunk in chunks) if self._service is None else [chunks]:
                with ExitStack() as lent:
                    submissions = [self._submission(angles, call_for, lent) for angles in group]
                    results = queued_together(submissions, advance)
                for submission, frequencies in zip(submissions, results, strict=True):
                    yield _corrected(frequencies, submission.call.confusion)

    def _submission(self, angles: Floats, call_for: Callable[[str], Call], lent: ExitStack) -> Submission:
        engine = self._engine
        # The seed is drawn for a kept call too, so that a resumed run goes on as an unbroken one would.
        return Submission(
            call=call_for(content_key(b"%b %d %b" % (self._identity, len(angles), angles.tobytes()))),
            ledger=engine.ledger,
            submit=partial(self._submit_as, angles, engine.next_seed(), lent),
            read=partial(_frequencies, len(angles)),
            service=self._service,
            confusion=self._confusion,
            circuits=len(angles),
            shots=engine.shots_sent,
            budget=engine.budget,
            retries=engine.retries,
            retry_wait=engine.retry_wait,
        )

    def _submit_as(self, angles: Floats, seed: int | None, lent: ExitStack, tag: str) -> tuple[Any, Any]:
        sampler = self._sampler_in_session()
        session = sampler.mode if ibm.is_ibms(sampler) else None
        # A simulator reads its seed on another thread, so the seed stays until the result is in.
        lent.enter_context(qiskit_samplers.seeded(sampler, seed))
        with ibm.tagged(sampler, tag):
            try:
                return self._submit(sampler, angles), session
            except Exception:
                if ibm.is_closed(session):
                    self._engine.ledger.forget_session(session)
                raise

    @property
    def _session_key(self) -> tuple[str, ibm.Mode] | None:
        """Names the ledger's batch or session that the calls go to; None where qexp opens none."""
        engine = self._engine
        if engine.sampler is not None or not ibm.is_ibms(self._backend) or engine.mode == "job":
            return None
        if self._sampler.mode is not None:  # The caller's `with Session(...)` is open.
            return None
        return self._backend.name, engine.mode or "batch"

    def _sampler_in_session(self) -> Any:
        key, sessions = self._session_key, self._engine.ledger.sessions
        if key is None:
            return self._sampler
        if key not in sessions:
            sessions[key] = ibm.open_session(self._backend, key[1])
        return ibm.sampler_on(sessions[key])


def _frequencies(circuits: int, job: Any) -> Floats:
    return qiskit_samplers.frequencies(job.result()[0].data.meas, circuits)


def _corrected(frequencies: Floats, confusion: Floats | None) -> Floats:
    return frequencies if confusion is None else mitigated(frequencies, confusion)
