"""Shots, device models, and training under noise."""

from collections.abc import Sequence

from qexp.grouping import grouped
from qexp.reports.blocks import Finding, Section
from qexp.reports.captions import line_figures
from qexp.reports.cells import Cell, contrasts, families
from qexp.reports.effects import effect_table, effects, tally
from qexp.reports.lines import Panel
from qexp.reports.naming import natural
from qexp.reports.sections.noise import noise_line, noise_metric, noise_panel, place, points
from qexp.reports.sections.sweeps import sweep_blocks, sweeps
from qexp.reports.study import Study

_TRAINING = {
    "none": "fitted clean",
    "threshold": "threshold chosen under noise",
    "weights": "trained under noise",
}
_GAINS = (("weights", "none"), ("threshold", "none"), ("weights", "threshold"))


def section(study: Study) -> Section:
    """What sampling and a device's noise cost, and what training under noise wins back."""
    result = Section(
        "Shots, devices and training under noise",
        "Each row sets a model beside its twin on the same folds: with exact probabilities, without a "
        "device's noise, or fitted without the noise that it is scored under.",
    )
    _shots(study, result)
    _devices(study.clean, result)
    _training([cell for cell in study.cells if cell.summary.noise], result)
    return result


def _shots(study: Study, result: Section) -> None:
    key = "engine.shots"
    if swept := sweeps(study.clean, key):
        result.blocks.extend(sweep_blocks(swept, key, set()))
    pairs = contrasts(study.clean, key, "null")
    if found := effects((cell.name(), cell, base) for cell, base in pairs):
        result.blocks.append(effect_table("Shots against exact probabilities", found, ("Exact", "Sampled")))
        counts = grouped(found, lambda effect: effect.cell.params[key])
        sentences = [f"With {shots} shots: {tally(counts[shots])}" for shots in sorted(counts, key=natural)]
        result.findings.append(Finding("Shots", sentences))


def _devices(cells: Sequence[Cell], result: Section) -> None:
    key = "engine.device"
    if found := effects((cell.name(), cell, base) for cell, base in contrasts(cells, key, "null")):
        result.blocks.append(effect_table("A device's noise model against none", found, ("Ideal", "Device")))
        devices = grouped(found, lambda effect: effect.cell.params[key])
        result.findings.append(
            Finding("Devices", [f"On {name}: {tally(own)}" for name, own in devices.items()])
        )


def _training(cells: Sequence[Cell], result: Section) -> None:
    key = "training.noise"
    trios = [{cell.params.get(key, "none"): cell for cell in family} for family in families(cells, key)]
    trios = [trio for trio in trios if len(trio) > 1]
    panels: dict[tuple[str, str, bool], list[Panel]] = {}
    for trio in trios:
        first = next(iter(trio.values()))
        curves = {how: points(cell) for how, cell in trio.items()}
        for channel in points(first):
            lines = [noise_line(_TRAINING[how], own[channel]) for how, own in curves.items()]
            panel = noise_panel(first, [f"{first.data}, {channel}", first.name(key, "noise")], lines)
            panels.setdefault((place(first), first.protocol, first.leaking), []).append(panel)
    for (where, protocol, leaking), own in panels.items():
        note = "Bands are 95 % intervals."
        result.blocks.extend(
            line_figures(f"Training under noise {where}, {protocol}", own, note, leaking=leaking)
        )
    sentences = []
    for changed, base in _GAINS:
        pairs = [
            pair
            for trio in trios
            if {changed, base} <= set(trio)
            for pair in _pairs(trio[changed], trio[base])
        ]
        by_metric = grouped(pairs, lambda pair: noise_metric(pair[2]))
        if found := [effect for metric, own in by_metric.items() for effect in effects(own, metric)]:
            sides = _TRAINING[base].capitalize(), _TRAINING[changed].capitalize()
            title = f"{sides[1]}, against {_TRAINING[base]}"
            result.blocks.append(effect_table(title, found, sides))
            sentences.append(f"{title}: {tally(found)}")
    if sentences:
        result.findings.append(Finding("Training under noise", sentences))


def _pairs(cell: Cell, base: Cell) -> list[tuple[str, Cell, Cell]]:
    """The two under each noise that is not nil."""
    name, theirs = cell.name("training.noise", "noise"), points(base)
    return [
        (f"{name}, {channel} {strength:g} {place(cell)}", view, theirs[channel][strength])
        for channel, curve in points(cell).items()
        for strength, view in curve.items()
        if strength
    ]
