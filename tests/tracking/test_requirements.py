import json
from importlib.metadata import version
from pathlib import Path

import mlflow
import pytest
import yaml
from packaging.requirements import Requirement

from qexp.detector.files import to_files
from qexp.tracking.pyfunc import model_files
from qexp.tracking.requirements import own_requirement


@pytest.mark.parametrize(
    ("origin", "url"),
    [
        ({"url": "file:///opt/my%20qexp", "dir_info": {"editable": True}}, "file:///opt/my%20qexp"),
        (
            {"url": "https://me:TOKEN@host/qexp.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            "git+https://host/qexp.git@abc",
        ),
        (
            {
                "url": "ssh://git@host/all.git",
                "vcs_info": {"vcs": "git", "commit_id": "a"},
                "subdirectory": "q",
            },
            "git+ssh://git@host/all.git@a#subdirectory=q",
        ),
        (
            {"url": "https://host/qexp.whl?token=TOKEN", "archive_info": {"hashes": {"sha256": "0f"}}},
            "https://host/qexp.whl#sha256=0f",
        ),
    ],
)
def test_qexp_is_named_by_where_it_came_from(origin, url):
    assert Requirement(own_requirement(json.dumps(origin), "0.5.0")).url == url


def test_qexp_of_unknown_origin_is_not_left_to_an_index():
    assert own_requirement(None, "0.5.0") == "./qexp-0.5.0-py3-none-any.whl"


def test_mlflow_reads_both_environments_of_a_detector(result_of, tmp_path):
    detector = result_of("model=logistic", "model.C=1", "dataset.rows=60", "protocol=holdout").detector
    for name, content in (to_files(detector) | model_files(detector)).items():
        (tmp_path / name).write_bytes(content)
    files = [mlflow.pyfunc.get_model_dependencies(str(tmp_path), kind) for kind in ("pip", "conda")]
    lines = Path(files[0]).read_text().splitlines()
    assert yaml.safe_load(Path(files[1]).read_text())["dependencies"][-1] == {"pip": lines}
    assert {f"{name}=={version(name)}" for name in ("qiskit", "lightgbm", "skops")} <= set(lines)
    assert lines[0].startswith(("qexp @ ", "./qexp-"))
