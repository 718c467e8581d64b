import pytest
import yaml

from qexp.cli.config.composition import CONF
from qexp.reports import published
from qexp.reports.sections import standard_models
from qexp.reports.study import Study

STUDY = yaml.safe_load((CONF / "study" / "qml_benchmarks.yaml").read_text())


def as_params(grid):
    shared = STUDY["hydra"]["sweeper"]["params"] | {"seed": 0, "protocol": "holdout"}
    return {key: str(value) for key, value in (shared | grid).items()}


def means(records):
    section = standard_models.section(Study.of(records, {}))
    return {row[0]: row[1:] for row in section.blocks[0].rows} if section.blocks else {}


def test_the_study_runs_every_published_case_and_the_report_takes_them_all(record):
    table = means([record(grid["model"], 0.8, params=as_params(grid)) for grid in STUDY["grids"]])
    assert len(STUDY["grids"]) == len(published.STANDARD_MODELS) == 7 * 12
    assert [row[0] for row in table.values()] == [12] * 7
    assert table["iqp_kernel"][1:] == pytest.approx([10.05 / 12, 0.8, 0.8 - 10.05 / 12])


@pytest.mark.parametrize(
    "change", [{"model.layers": "2"}, {"control": "untrained"}, {"protocol.validation_folds": "5"}]
)
def test_a_run_with_other_settings_does_not_stand_beside_the_paper(record, change):
    params = as_params(STUDY["grids"][0])
    assert means([record("reuploading", 0.9, params=params)])
    assert not means([record("reuploading", 0.9, params=params | change)])
