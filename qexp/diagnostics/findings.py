"""The four questions. Each gets its answer in one sentence, and then the evidence for it."""

from itertools import takewhile
from math import ceil, log

import numpy as np

from qexp.diagnostics.circuits import BINS
from qexp.diagnostics.diagnosis import (
    IDLE,
    USUAL_SHOTS,
    CircuitTrainability,
    KernelTrainability,
    Trainability,
)
from qexp.diagnostics.engineered import FEWEST_ROWS
from qexp.diagnostics.review import SHOTS, DeviceCost, Review
from qexp.diagnostics.spectrum import Spectrum
from qexp.engines import SamplerEngine
from qexp.evaluation.scores.intervals import CHANCE
from qexp.evaluation.verdict.contenders import Contender, metric_name
from qexp.evaluation.verdict.differences import MARGIN, above_chance, compare
from qexp.wording import counted, duration

# Shots that grow by this factor with each qubit are extended to wider circuits. A fully random one has 2.
# From 5 qubits to 10, shots that grow as their number give 1.15, and as its square 1.32.
_STEEP = 1.4
# A surrogate reproduces the outputs where it explains this share of their variance.
_REPRODUCED = 0.9
# A smaller lead on engineered labels is too narrow for a positive control.
_WIDE_LEAD = 0.1


def will_it_train(found: Trainability, losses: list[list[float]]) -> list[str]:
    """From the signal against shot noise, and the losses of any fits."""
    if isinstance(found, KernelTrainability):
        return _kernel_training(found)
    assert isinstance(found, CircuitTrainability)
    if not len(found.variances):
        return ["There is nothing to train: the circuit has no weights."]
    if found.own.shots is None:
        advice = "Check that the qubits that are measured come after the weights' gates."
        return ["No: none of its weights can move the output.", advice]
    sentences = [
        *_at_each_width(found, "a slope"),
        f"At random weights, the output's slope in a weight has a variance of {found.own.variance:.2g}.",
    ]
    if idle := int((found.variances <= IDLE).sum()):
        sentences.append(f"{idle} of its {counted(len(found.variances), 'weight')} cannot move the output.")
    if found.expressibility is not None:
        sentences.append(
            f"Its expressibility is {found.expressibility:.2f}, on a scale from 0 for states that are "
            f"uniformly random to {log(BINS):.1f} for states that all lie close together."
        )
    if losses:
        first, least = (np.mean([pick(own) for own in losses]) for pick in (lambda own: own[0], min))
        sentences.append(f"In the exact fits, the mean loss went from {first:.3g} to {least:.3g}.")
    return sentences


def _kernel_training(found: KernelTrainability) -> list[str]:
    own, width = found.own, counted(found.qubits, "qubit")
    values = (
        f"Between different rows the kernel averages {found.values.mean():.2g}, with a variance of "
        f"{own.variance:.2g}. A typical row has the value {own.nearest:.2g} with its nearest."
    )
    if own.memorises:
        answer = f"No: at {width} a typical row looks unlike all the others, so it can only memorise them."
        return [answer, values, "Try smaller angles or fewer components."]
    if own.variance <= IDLE:
        return ["No: the kernel gives every pair of rows the same value.", values]
    if own.shots is None:
        return [f"Yes at {width}, but only on an exact simulator: a device cannot measure it.", values]
    return [*_at_each_width(found, "a difference between its values"), values]


def _at_each_width(found: Trainability, signal: str) -> list[str]:
    """The answer, and then the shots at the model's own width and at wider ones."""
    assert found.own.shots is not None
    width, shots = counted(found.qubits, "qubit"), counted(_rounded(found.own.shots), "shot")
    takes = f"It takes about {shots} a circuit before {signal} is typically as large as its shot noise."
    if not found.own.suffices:
        return [f"No: at {width} it is hard to train on a device, with over {USUAL_SHOTS:,} shots.", takes]
    wider = {qubits: each for qubits, each in found.signals.items() if qubits > found.qubits}
    if not wider:
        return [f"Yes at {width}, and no wider version was measured.", takes]
    if failed := next((qubits for qubits, each in wider.items() if not each.suffices), None):
        why = "a typical row looks unlike all the others" if wider[failed].memorises else "noise drowns it"
        return [f"Yes at {width}, but not at {failed}, where {why}.", takes]
    widest, growth = max(wider), _growth_per_qubit(found)
    answer, shots_there = f"Yes at {width}, and up to the {widest} that were measured.", wider[widest].shots
    if shots_there is None:
        return [answer, takes]
    trend = f"At {widest} qubits it takes about {_rounded(shots_there):,}."
    if growth >= _STEEP:
        limit = widest + ceil(log(USUAL_SHOTS / shots_there) / log(growth))
        trend += (
            f" Each added qubit multiplies the shots by about {growth:.1f}, and if that goes on they pass "
            f"{USUAL_SHOTS:,} at about {limit} qubits."
        )
    return [answer, takes, trend]


def _growth_per_qubit(found: Trainability) -> float:
    """The factor by which each added qubit multiplies the shots; 1 with under three widths.

    It is fitted to the wider half of them, since among few qubits a power of their number rises steeply too.
    """
    shots = {qubits: each.shots for qubits, each in found.signals.items() if each.shots}
    if len(shots) < 3:
        return 1.0
    widths = sorted(shots)[-max(3, len(shots) // 2 + 1) :]
    return float(np.exp(np.polyfit(widths, np.log([shots[width] for width in widths]), 1)[0]))


def can_it_be_imitated(found: Review) -> list[str]:
    """From a surrogate's outputs and its score, on rows that neither it nor the circuit has seen."""
    imitation, model = found.imitation, found.model
    assert imitation is not None
    kind = "kernel regression" if imitation.spectrum is None else "Fourier series on the circuit's spectrum"
    share = int(10_000 * max(imitation.explained, 0) + 1e-6) / 100  # Rounding up would claim a perfect fit.
    agreement = (
        f"The surrogate explains {share:g} % of the outputs' variance, and the largest gap is "
        f"{imitation.largest_gap:.2g}."
    )
    frequencies = [] if imitation.spectrum is None else [_frequencies(imitation.spectrum)]
    reproduces = imitation.explained >= _REPRODUCED
    if not found.labelled:
        answer = f"Yes: a {kind} follows" if reproduces else f"Not this one: a {kind} does not follow"
        return [f"{answer} its outputs on held-out rows, of which none is a fault.", agreement, *frequencies]
    change, name = compare(imitation.surrogate, model, "roc_auc").change, metric_name(model, "roc_auc")
    keeps_up = change.mean >= -MARGIN
    if reproduces and keeps_up:
        answer = f"Yes: a {kind} follows its outputs on held-out rows, and loses under {MARGIN} in {name}."
    elif keeps_up:
        answer = f"In score only: a {kind} loses under {MARGIN} in {name}, but does not follow its outputs."
    elif reproduces:
        answer = f"In part: a {kind} follows its outputs on held-out rows, but loses over {MARGIN} in {name}."
    else:
        answer = f"Not this one: a {kind} matches neither its outputs nor its {name}, though another may."
    scores = (
        f"Its {name} is {_area(imitation.surrogate):.3f} against the circuit's {_area(model):.3f}, a paired "
        f"difference of {change}."
    )
    return [answer, agreement, scores, *frequencies]


def _area(contender: Contender) -> float:
    """Models are compared by ROC AUC, which no threshold affects."""
    return contender.scores["roc_auc"].mean


def _frequencies(spectrum: Spectrum) -> str:
    widest = max(spectrum.slopes, key=lambda place: spectrum.slopes[place].sum())
    top, listed = spectrum.slopes[widest].sum(), spectrum.frequencies(widest)
    count = "over 1,000" if listed is None else len(listed)
    whose = f"The richest of its {len(spectrum.slopes)} inputs" if len(spectrum.slopes) > 1 else "Its input"
    return f"{whose} can have {count} frequencies, from {-top:.3g} to {top:.3g}."


def is_there_a_task(found: Review) -> list[str]:
    """From labels that were made for the kernel, with the result on the user's own labels beside it."""
    own = []
    if rival := found.model.baseline("roc_auc"):
        own = [f"On your own data, {_against(found.model, rival)}."]
    if not found.kernel:
        return ["That is not known: labels that favour a model can be built only for a kernel.", *own]
    if found.engineered is None:
        return [f"That is not known: building labels takes {FEWEST_ROWS} different rows.", *own]
    model = found.engineered.model
    rival = model.baseline("roc_auc")
    assert rival is not None
    lead = compare(model, rival, "roc_auc")
    if lead.sign <= 0 or above_chance(model).sign <= 0:
        answer = "None was found: even on labels that were made to order, it has no clear lead."
    elif min(lead.change.mean, _area(model) - CHANCE) < _WIDE_LEAD:  # A rival may be under it.
        answer = f"Barely: even on labels that were made to order, it leads by under {_WIDE_LEAD} in ROC AUC."
    else:
        answer = (
            "Yes, on labels that were made to order: there it beats a tuned SVM and the other references."
        )
    return [
        answer,
        f"On those labels of {len(found.engineered.table)} rows, {_against(model, rival)}.",
        "Such labels are made for this kernel and these very rows. They show nothing about your own labels, "
        "and no quantum advantage: a classical kernel can also win on labels that are made for it.",
        *own,
    ]


def rival_name(rival: Contender) -> str:
    """A classical reference, as a sentence calls it."""
    return "a tuned SVM" if rival.model == "svm" else rival.called()


def _against(model: Contender, rival: Contender) -> str:
    change = compare(model, rival, "roc_auc").change
    return (
        f"its {metric_name(model, 'roc_auc')} is {_area(model):.3f} against {_area(rival):.3f} for the best "
        f"classical model, {rival_name(rival)}: a paired difference of {change}"
    )


def fewest_shots(cost: DeviceCost) -> int | None:
    """The fewest of `SHOTS` from which on the score stays within `MARGIN` of that with endless shots.

    That is the device's best: a higher score with fewer shots is luck.
    """
    enough = _area(cost.by_shots[None]) - MARGIN
    return min(takewhile(lambda shots: _area(cost.by_shots[shots]) >= enough, reversed(SHOTS)), default=None)


def device_seconds(circuits: int, shots: int) -> float:
    """As a dry run would estimate them."""
    return SamplerEngine(shots=shots).device_seconds(circuits)


def what_would_it_cost(found: Review) -> list[str]:
    """From the scores at each number of shots, on a model of the device."""
    cost, model = found.device, found.model
    if cost is None:
        return ["That was not measured: name a device, as in engine.device=fake_manila."]
    fewest = fewest_shots(cost) if cost.by_shots else None
    shots = fewest or (max(SHOTS) if cost.by_shots else USUAL_SHOTS)
    time = f"about {duration(device_seconds(1000 * cost.scoring, shots))} of device time for 1,000 rows"
    counts = (
        f"A row takes up to {counted(cost.scoring, 'circuit')}, and the transpiled circuit has "
        f"{counted(cost.two_qubit_gates, 'two-qubit gate')}. One fit on the device would take up to "
        f"{counted(cost.fitting, 'circuit')}, or about "
        f"{duration(device_seconds(cost.fitting, shots))} at {shots:,} shots."
    )
    if not cost.by_shots:
        return [
            f"At {shots:,} shots a circuit it takes {time}, but how many it needs was not measured.",
            "Simulating the device's errors would take too long: use fewer components, landmarks or rows."
            if found.labelled
            else "That takes labelled faults, since shots are judged by how well faults are told apart.",
            counts,
        ]
    endless = cost.by_shots[None]
    within = f"to come within {MARGIN} of its best {metric_name(model, 'roc_auc')} on {cost.name}"
    within += f", {_area(endless):.3f}"
    return [
        f"It takes {shots:,} shots a circuit {within}, which is {time}."
        if fewest
        else f"It takes over {shots:,} shots a circuit {within}, and even those are {time}.",
        f"That best is with endless shots. Without the device's errors it would be {_area(model):.3f}, so "
        f"the paired difference is {compare(endless, model, 'roc_auc').change}.",
        counts,
    ]


def _rounded(count: float) -> int:
    """A count to two significant figures."""
    return max(1, ceil(float(f"{count:.2g}")))
