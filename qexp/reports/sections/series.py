"""Accuracy on the UCR archive's sets, beside MiniRocket with a ridge classifier on the same split."""

from statistics import fmean

from qexp.data.builtin.ucr import DESIGN_SETS
from qexp.grouping import grouped
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.cells import Cell
from qexp.reports.study import Study
from qexp.wording import counted

_REFERENCE = "MiniRocket with ridge"


def section(study: Study) -> Section:
    """A row for each set, and the means over the sets on which every model has run."""
    result = Section(
        "Series to classify",
        "Test accuracy on each set's published split. MiniRocket with a ridge classifier, the method of "
        "Dempster, Schmidt and Webb, was run on the same rows.",
    )
    cells = [
        cell for cell in study.clean if cell.params["dataset"] == "ucr" and "minirocket" in cell.references
    ]
    sets = {
        name: _accuracies(own) for name, own in grouped(cells, lambda c: c.params["dataset.name"]).items()
    }
    if len(sets) < 2:
        return result
    models = list(dict.fromkeys(model for scores in sets.values() for model in scores))
    rows: list[list[Value]] = [[name, *map(scores.get, models)] for name, scores in sets.items()]
    whole = [name for name, scores in sets.items() if len(scores) == len(models)]
    parts = {
        "Mean": whole,
        "Mean of those that the defaults were chosen on": [name for name in whole if name in DESIGN_SETS],
        "Mean of the others": [name for name in whole if name not in DESIGN_SETS],
    }
    for title, names in parts.items():
        if names:
            rows.append([title, *(fmean(sets[name][model] for name in names) for model in models)])
    result.blocks.append(ReportTable("Test accuracy on the UCR sets", ["Set", *models], rows))
    if whole:
        means = [f"{model}: {fmean(sets[name][model] for name in whole):.3f}." for model in models]
        result.findings.append(Finding(f"Mean accuracy over {counted(len(whole), 'UCR set')}", means))
    return result


def _accuracies(cells: list[Cell]) -> dict[str, float]:
    scored = {cell.name(): cell for cell in cells} | {_REFERENCE: cells[0].references["minirocket"]}
    return {name: cell.scores["accuracy"].mean for name, cell in scored.items()}
