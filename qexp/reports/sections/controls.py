"""Each model beside itself with one ingredient taken away, and each resampler beside class weights."""

from collections.abc import Sequence

from qexp.evaluation.verdict.differences import Difference, above_chance, holm
from qexp.grouping import grouped
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.cells import Cell, boards, contrasts
from qexp.reports.effects import Effect, effect_table, effects, sound, tally
from qexp.reports.study import Study
from qexp.wording import counted, listing

_CONTROLS = {
    "no_entanglement": ("Without entangling gates", "entanglement"),
    "untrained": ("Untrained", "training the weights"),
}
_RESAMPLERS = {
    "none": "class weights alone",
    "qsmote": "QSMOTE",
    "smote": "SMOTE",
    "duplicate": "duplication",
}


def section(study: Study) -> Section:
    """What entanglement, training, true labels and resampling each contribute."""
    result = Section(
        "Controls",
        "A control takes one ingredient away. If the score does not fall, these data give no evidence "
        "that the ingredient helps.",
    )
    sentences = []
    pairs = grouped(contrasts(study.clean, "control", "none"), lambda pair: pair[0].control)
    for control, (title, ingredient) in _CONTROLS.items():
        if found := effects((base.name(), cell, base) for cell, base in pairs.get(control, [])):
            result.blocks.append(
                effect_table(f"{title}, against the whole model", found, ("Whole", "Control"))
            )
            sentences.append(f"{title}: {tally(found)} {_lesson(found, ingredient)}")
    if shuffled := [c for c in study.clean if c.control == "shuffled_labels" and "roc_auc" in c.scores]:
        table, sentence = _shuffled(shuffled)
        result.blocks.append(table)
        sentences.append(sentence)
    if sentences:
        result.findings.append(Finding("Controls", sentences))
    _resampling([cell for cell in study.clean if cell.control == "none" and cell.model != "constant"], result)
    return result


def _lesson(found: Sequence[Effect], ingredient: str) -> str:
    helped = [effect.cell.model for effect in sound(found) if effect.is_worse]
    if not helped:
        return f"So these data do not establish that {ingredient} helps."
    return f"So {ingredient} helps {listing(helped)}, on at least one data set."


def _shuffled(cells: Sequence[Cell]) -> tuple[ReportTable, str]:
    """With its labels shuffled, a model must be at chance. If it is not, the protocol leaks."""
    tests: dict[Cell, Difference] = {}
    for group in grouped(cells, lambda cell: cell.protocol).values():
        tests |= dict(zip(group, holm([above_chance(cell) for cell in group]), strict=True))
    rows: list[list[Value]] = [
        [
            *(cell.data, cell.protocol, cell.name("control"), cell.scores.get("f1"), cell.scores["roc_auc"]),
            *(tests[cell].p, "above chance" if tests[cell].sign > 0 else "chance"),
        ]
        for board in boards(cells)
        for cell in board
    ]
    parts = []
    for protocol, group in grouped(cells, lambda cell: cell.protocol).items():
        above = [f"{cell.name('control')} on {cell.data}" for cell in group if tests[cell].sign > 0]
        areas = [cell.scores["roc_auc"].mean for cell in group]
        span = f"ROC AUC {min(areas):.2f} to {max(areas):.2f} in {counted(len(group), 'case')}"
        outcome = "chance, as it must be"
        if above:
            outcome = f"above chance for {listing(above, 3)}, which points to leakage"
        parts.append(f"under {protocol}, {span}: {outcome}")
    columns = ["Data", "Protocol", "Model", "F1", "ROC AUC", "Holm p", "Verdict"]
    table = ReportTable("Shuffled labels, against chance", columns, rows, folded=len(rows) > 15)
    return table, f"Shuffled labels: {'; '.join(parts)}."


def _resampling(cells: Sequence[Cell], result: Section) -> None:
    pairs = contrasts(cells, "resampling", "none")
    for base in ("smote", "duplicate"):
        pairs += [
            pair for pair in contrasts(cells, "resampling", base) if pair[0].params["resampling"] == "qsmote"
        ]
    sentences = []
    for methods, own in grouped(
        pairs, lambda pair: tuple(c.params.get("resampling", "none") for c in pair)
    ).items():
        changed, base = (_RESAMPLERS.get(method, method) for method in methods)
        if found := effects((cell.name("resampling"), cell, twin) for cell, twin in own):
            changed, side = (name[0].upper() + name[1:] for name in (changed, base))
            result.blocks.append(effect_table(f"{changed} against {base}", found, (side, changed)))
            sentences.append(f"{changed} against {base}: {tally(found)}")
    if sentences:
        result.findings.append(Finding("Resampling", sentences))
