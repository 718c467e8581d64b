"""Runs an experiment once, and measures on its folds what the four questions of a diagnosis need."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats
from qexp.data.dataset import Dataset
from qexp.detector.decisions import Decision
from qexp.diagnostics.diagnosis import NO_CIRCUIT, Trainability, check_model, check_samples, diagnose
from qexp.diagnostics.engineered import Engineered, engineered_task
from qexp.diagnostics.spectrum import Spectrum
from qexp.diagnostics.surrogates import surrogate_of
from qexp.engines import AerEngine, BatchedEngine
from qexp.errors import require
from qexp.evaluation.experiment import Experiment
from qexp.evaluation.result import Result, fold_scores
from qexp.evaluation.scores.metrics import joined
from qexp.evaluation.seeds import derive
from qexp.evaluation.summarise import summarise
from qexp.evaluation.training.fitting import Fit
from qexp.evaluation.training.folds import SYNTHETIC
from qexp.evaluation.verdict.contenders import Contender
from qexp.learning.kernels.base import KernelEstimator
from qexp.progress import bar

SHOTS = tuple(2**power for power in range(4, 15))
# Entries of density matrices times two-qubit gates, for one pass over the test rows. It takes some seconds.
_MOST_DEVICE_WORK = 2**31


class _Tested(NamedTuple):
    fit: Fit
    decision: Decision


@dataclass(frozen=True, kw_only=True, eq=False)
class Imitation:
    """A surrogate for each fold's fit, on that fold's test rows.

    Attributes:
        spectrum: That of the first fold's circuit, if it has one.
        amplitudes: See `Spectrum.amplitudes`.
        outputs: For each fold, the circuit's (rows, columns) outputs; `imitated` has the surrogate's.
    """

    spectrum: Spectrum | None
    amplitudes: tuple[Floats, Floats] | None
    outputs: list[Floats]
    imitated: list[Floats]
    surrogate: Contender

    @property
    def explained(self) -> float:
        """The share of the outputs' variance within the folds that the surrogates explain."""
        total = sum(np.sum((own - own.mean(axis=0)) ** 2) for own in self.outputs)
        return float(1 - np.sum(self._errors**2) / max(total, 1e-18))

    @property
    def largest_gap(self) -> float:
        """Between any output and its imitation."""
        return float(np.abs(self._errors).max())

    @property
    def _errors(self) -> Floats:
        return np.vstack(self.imitated) - np.vstack(self.outputs)


@dataclass(frozen=True, kw_only=True, eq=False)
class DeviceCost:
    """The fits' scores on a model of a device.

    Attributes:
        scoring: The most circuits that scoring one row takes; `fitting`, that one fit takes.
        by_shots: The scores with so many shots a circuit, and under None with exact probabilities. It is
            empty without labelled faults, and where simulating the device would take too long.
    """

    name: str
    two_qubit_gates: int
    scoring: int
    fitting: int
    by_shots: dict[int | None, Contender]


@dataclass(frozen=True, kw_only=True, eq=False)
class Review:
    """All that is measured. A part is None where it does not apply, as most do to a classical kernel.

    Attributes:
        model: Its scores on the exact simulator, beside its references.
        losses: The history of each fold's fit.
        notes: How the model was made smaller to suit the device.
    """

    model: Contender
    kernel: bool
    losses: list[list[float]]
    notes: list[str]
    trainability: Trainability | None
    imitation: Imitation | None
    engineered: Engineered | None
    device: DeviceCost | None

    @property
    def labelled(self) -> bool:
        """Whether there were faults to detect, and so a ROC AUC."""
        return "roc_auc" in self.model.scores


def review(experiment: Experiment, data: Dataset, *, samples: int = 200) -> Review:
    """Fit the experiment's model on each fold, and measure it.

    Args:
        experiment: Its engine is an exact simulator, with or without a `device`.
        samples: How many sets of random weights each measurement of trainability draws.
    """
    check_samples(samples)
    check_model(experiment.model.first)
    require(
        experiment.control != "shuffled_labels", "qexp diagnose needs the real labels: leave out control."
    )
    device, seed, tested = _device(experiment), experiment.seed, list[_Tested]()
    model, notes = experiment.model, list[str]()
    if device is not None:  # Some kernels are smaller where their circuits are measured.
        measuring = replace(device, shots=max(SHOTS))
        notes = model.first.sized_for(measuring)[1]
        model = model.with_each(lambda one: replace(one, estimator=one.estimator.sized_for(measuring)[0]))
    with bar("Diagnosing", 5) as advance:
        exact = replace(experiment, model=model, engine=BatchedEngine(), training_noise="none")
        result = exact.run(data, watch=lambda *fold: tested.append(_Tested(*fold)))
        own, fit = Contender.of(summarise(result)), tested[0].fit
        estimator, train = fit.candidate.estimator, fit.fold.train.take(fit.fold.train.numbers != SYNTHETIC)
        kernel, engineered = isinstance(estimator, KernelEstimator), None
        require(result.quantum or kernel, NO_CIRCUIT)
        advance(1)
        cost = _device_cost(device, tested, result, own, seed) if device and result.quantum else None
        advance(1)
        trainability = None
        if result.quantum:
            trainability = diagnose(
                estimator, train.view.components, train.labels, samples=samples, seed=seed
            )
        advance(1)
        imitation = _imitation(tested, result, seed) if result.quantum else None
        advance(1)
        if kernel:
            parts = train, fit.fold.validation, fit.fold.test
            rows = np.vstack([part.view.components for part in parts])
            engineered = engineered_task(exact, estimator, rows, np.concatenate([p.labels for p in parts]))
    return Review(
        model=own,
        kernel=kernel,
        losses=result.losses,
        notes=notes,
        trainability=trainability,
        imitation=imitation,
        engineered=engineered,
        device=cost,
    )


def _device(experiment: Experiment) -> BatchedEngine | None:
    """The batched engine on the experiment's device, which is far quicker than Aer."""
    engine = experiment.engine
    require(
        not experiment.noise.points() and experiment.training_noise == "none",
        "qexp diagnose applies no noise channel: leave out noise and training.noise.",
    )
    require(
        isinstance(engine, AerEngine | BatchedEngine)
        and engine.shots is None
        and not getattr(engine, "options", None)
        and not experiment.model.metered,
        "qexp diagnose chooses its own simulator and shots, and submits nothing: leave out engine and "
        "engine.shots. For a device's cost, name its model, as in engine.device=fake_manila.",
    )
    assert isinstance(engine, AerEngine | BatchedEngine)
    if engine.device is None:
        require(engine.zne is None, "engine.zne needs engine.device here: name a device, or leave it out.")
        return None
    return BatchedEngine(
        device=engine.device, layout=engine.layout, mitigate_readout=engine.mitigate_readout, zne=engine.zne
    )


def _imitation(tested: list[_Tested], result: Result, seed: int) -> Imitation:
    spectra, outputs, imitated = [], [], []
    with bar("Surrogates", len(tested)) as advance:
        for fit, _ in tested:
            known, new = fit.fold.train.view.components, fit.fold.test.view.components
            spectra.append(Spectrum.of(fit.scorer, known))
            surrogate = surrogate_of(
                fit.scorer, known, spectra[-1], derive(seed, "surrogate", *fit.fold.split.place)
            )
            outputs.append(fit.scorer.scores(new, BatchedEngine()))
            imitated.append(surrogate(new).clip(0, 1) if result.task == "classification" else surrogate(new))
            advance(1)
    first, rows = spectra[0], tested[0].fit.fold.train.view.components
    return Imitation(
        spectrum=first,
        amplitudes=None if first is None else first.amplitudes(rows),
        outputs=outputs,
        imitated=imitated,
        surrogate=_scored({"surrogate": imitated}, tested, result)["surrogate"],
    )


def _device_cost(
    device: BatchedEngine, tested: list[_Tested], result: Result, ideal: Contender, seed: int
) -> DeviceCost:
    fit = tested[0].fit
    gates = device.footprint(fit.scorer.circuits()[0])["transpiled_two_qubit_gates"]
    counts = fit.candidate.estimator.circuit_counts(
        *fit.fold.train.view.components.shape, len(result.data.classes)
    )
    circuits = counts[1] * sum(len(each.fit.fold.test.labels) for each in tested)
    work = circuits * 4 ** result.resources["qubits"] * max(gates, 1) * sum(device.folds)
    levels: list[int | None] = (
        [*SHOTS, None] if "roc_auc" in ideal.scores and work <= _MOST_DEVICE_WORK else []
    )
    outputs: dict[str, list[Floats]] = {str(shots): [] for shots in levels}
    with bar("Shots on the device", len(levels) * len(tested)) as advance:
        for shots in levels:
            for fit, _ in tested:
                engine = replace(
                    device, shots=shots, seed=derive(seed, "shots", *fit.fold.split.place, shots or 0)
                )
                outputs[str(shots)].append(fit.scored(fit.fold.test, engine).scores)
                advance(1)
    scored = _scored(outputs, tested, result)
    return DeviceCost(
        name=str(device.device),
        two_qubit_gates=gates,
        fitting=counts[0] * len(device.folds),
        scoring=counts[1] * len(device.folds),
        by_shots={shots: scored[str(shots)] for shots in levels},
    )


def _scored(
    outputs: Mapping[str, list[Floats]], tested: list[_Tested], result: Result
) -> dict[str, Contender]:
    """Other outputs for each fold's test rows, judged as the model's are and so ready for the paired test."""
    references = {"constant": result.references["constant"]}
    for name, own in outputs.items():
        folds = [
            fold_scores(fit.fold.split, fit.fold.test, values, decision)
            for (fit, decision), values in zip(tested, own, strict=True)
        ]
        references[name] = folds if len(folds) == len(result.scores) else [joined(folds)]
    return Contender.of(summarise(replace(result, references=references, percentiles={}))).references
