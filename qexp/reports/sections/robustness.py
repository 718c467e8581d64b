"""Shots, device models, and training under noise."""

from collections.abc import Sequence

from qexp.grouping import grouped
from qexp.reports.blocks import Finding, Section
from qexp.reports.captions import baseline_line, line_figures, score_line
from qexp.reports.cells import Cell, contrasts, families
from qexp.reports.effects import effect_table, effects, tally
from qexp.reports.lines import Panel
from qexp.reports.naming import natural
from qexp.reports.sections.noise import noise_line, noise_metric, noise_panel, place, points
from qexp.reports.sections.sweeps import sweep_blocks, sweeps
from qexp.reports.study import Study
from qexp.reports.style import HEADINGS

_TRAINING = {
    "none": "fitted clean",
    "threshold": "threshold chosen under noise",
    "weights": "trained under noise",
}
_MITIGATIONS = {"engine.mitigate_readout": "read-out mitigation", "engine.zne": "extrapolation"}
_GAINS = (("weights", "none"), ("threshold", "none"), ("weights", "threshold"))


def section(study: Study) -> Section:
    """What sampling and a device's noise cost, and what training under noise wins back."""
    result = Section(
        "Shots, devices and training under noise",
        "Each row sets a model beside its twin on the same folds: with exact probabilities, without a "
        "device's noise, or fitted without the noise that it is scored under.",
    )
    alike = families(study.clean, "engine.shots", *_MITIGATIONS)
    mitigated = [family for family in alike if any(map(_mitigations, family))]
    _shots([cell for family in alike if family not in mitigated for cell in family], result)
    _devices(study.clean, result)
    _mitigation(mitigated, result)
    _training([cell for cell in study.cells if cell.summary.noise], result)
    return result


def _shots(cells: Sequence[Cell], result: Section) -> None:
    key = "engine.shots"
    if swept := sweeps(cells, key):
        result.blocks.extend(sweep_blocks(swept, key, set()))
    pairs = contrasts(cells, key, "null")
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


def _mitigation(alike: Sequence[Sequence[Cell]], result: Section) -> None:
    """Each family's cells differ in their shots and their mitigation alone."""
    panels: dict[tuple[str, bool], list[Panel]] = {}
    pairs = []
    for family in alike:
        first, plain = family[0], {_total_shots(cell): cell for cell in family if not _mitigations(cell)}
        for cell in filter(_mitigations, family):
            if base := plain.get(_total_shots(cell)):
                pairs.append((cell.name(), cell, base))
        if any(map(_total_shots, family)):
            panels.setdefault((first.protocol, first.leaking), []).append(_shots_panel(family))
    for (protocol, leaking), own in panels.items():
        note = "Extrapolation runs a circuit once for each factor, and all count. Bands are 95 % intervals."
        title = f"Score against total shots, with and without mitigation, {protocol}"
        result.blocks.extend(line_figures(title, own, note, leaking=leaking))
    if found := effects(pairs):
        title = "Mitigation against none, with the same total shots"
        result.blocks.append(effect_table(title, found, ("Without", "With")))
        by_way = grouped(found, lambda effect: _mitigated_by(effect.cell))
        sentences = [f"With {way}, and the same total shots: {tally(own)}" for way, own in by_way.items()]
        result.findings.append(Finding("Mitigation", sentences))


def _mitigations(cell: Cell) -> list[str]:
    return [name for key, name in _MITIGATIONS.items() if cell.value(key)]


def _mitigated_by(cell: Cell) -> str:
    return " and ".join(_mitigations(cell)) or "no mitigation"


def _total_shots(cell: Cell) -> int:
    """For one circuit, over all its factors of folding; 0 with exact probabilities."""
    return (cell.value("engine.shots") or 0) * len(cell.value("engine.zne") or [1])


def _shots_panel(family: Sequence[Cell]) -> Panel:
    first = family[0]
    sampled = sorted(
        filter(_total_shots, family), key=lambda cell: (_total_shots(cell), len(_mitigations(cell)))
    )
    lines = [
        score_line(way, {_total_shots(cell): cell for cell in own}, first.metric)
        for way, own in grouped(sampled, _mitigated_by).items()
    ]
    by_total = grouped(sampled, _total_shots)
    return Panel(
        [first.data, first.name("engine.shots", *_MITIGATIONS)],
        "Total shots for each circuit",
        HEADINGS[first.metric],
        lines,
        baseline=baseline_line(by_total, first.metric),
        log_ticks=list(by_total),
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
