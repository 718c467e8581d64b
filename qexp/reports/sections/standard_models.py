"""The standard models' test accuracy beside that published in "Better than classical?"."""

from statistics import fmean

from qexp.evaluation.scores.values import Change
from qexp.reports import published
from qexp.reports.blocks import Finding, ReportTable, Section, Value
from qexp.reports.cells import Cell
from qexp.reports.naming import typed
from qexp.reports.study import Study
from qexp.wording import counted

_PUBLISHED = published.STANDARD_MODELS
_MODELS = list(dict.fromkeys(model for _, model in _PUBLISHED))
_DATASETS = list(dict.fromkeys(dataset for dataset, _ in _PUBLISHED))
_PROTOCOL = (
    "dataset=qml_benchmarks protocol=holdout protocol.validation_folds=0 threshold.method=fixed "
    "preprocessing=none preprocessing.scaler=none model.class_weight=null"
)


def section(study: Study) -> Section:
    """Each run that has the paper's data, split and settings, beside the paper's figure for it."""
    result = Section(
        "Beside the benchmark paper",
        "Test accuracy as published by Bowles, Ahmed and Schuld in “Better than classical?”, beside ours. "
        "Each model has the settings that their search chose for each data set. A data set has 60 test rows, "
        "so one row is 0.017 of an accuracy.",
    )
    ours = {
        (cell.params["dataset.name"], cell.model): cell.scores["accuracy"].mean
        for cell in study.clean
        if _follows_the_paper(cell)
    }
    models = [model for model in _MODELS if any(model == run for _, run in ours)]
    if not models:
        return result

    means: list[list[Value]] = []
    sentences = []
    for model in models:
        keys = [key for key in ours if key[1] == model]
        theirs, own = fmean(map(_accuracy, keys)), fmean(ours[key] for key in keys)
        means.append([model, len(keys), theirs, own, Change(own - theirs)])
        sentences.append(
            f"{model}: {own:.3f} against the published {theirs:.3f}, over {counted(len(keys), 'data set')}."
        )
    each: list[list[Value]] = [
        [dataset, *(v for model in models for v in (_accuracy((dataset, model)), ours.get((dataset, model))))]
        for dataset in _DATASETS
        if any(dataset == run for run, _ in ours)
    ]
    result.findings.append(Finding("Mean test accuracy beside the benchmark paper", sentences))
    result.blocks.append(
        ReportTable(
            "Mean test accuracy",
            ["Model", "Data sets", "Published", "Ours", "Difference"],
            means,
            "Both means are over the data sets that have run here.",
        )
    )
    columns = [(model, source) for model in models for source in ("Published", "Ours")]
    result.blocks.append(ReportTable("Test accuracy on each data set", ["Data set", *columns], each))
    return result


def _accuracy(key: tuple[str, str]) -> float:
    return float(_PUBLISHED[key]["accuracy"])


def _follows_the_paper(cell: Cell) -> bool:
    row = _PUBLISHED.get((cell.params.get("dataset.name", ""), cell.model))
    if row is None or not published.comparable(cell.params, {}):
        return False
    wanted = dict(word.split("=") for word in f"{_PROTOCOL} {row['settings']}".split())
    return all(typed(cell.params.get(key, "")) == typed(value) for key, value in wanted.items())
