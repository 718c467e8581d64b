import os
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """`real_data("cwru")` is that path under QEXP_DATA. Without it a test skips, or fails in CI."""

    def find(name):
        path = Path(os.environ.get("QEXP_DATA", "data")) / name
        if not path.exists():
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs real data: {name} in QEXP_DATA")
        return path.resolve()

    return find


@pytest.fixture(scope="session")
def result_of():
    """`result_of("model=logistic", ...)` runs that job here, with no store, or raises its open questions."""
    from qexp.cli.parts.building import build_experiment
    from qexp.cli.running.execution import load_data
    from qexp.cli.running.planning import compose_job
    from qexp.evaluation.audit import open_questions
    from qexp.questions import OpenQuestions

    def run(*words):
        job = compose_job(*map(str, words))
        experiment, data = build_experiment(job), load_data(job)
        if questions := open_questions(data, anomaly=experiment.model.task == "anomaly"):
            raise OpenQuestions(questions)
        return experiment.run(data)

    return run


@pytest.fixture(scope="session")
def summary_of(result_of):
    """As `result_of`, for the job's summary."""
    from qexp.evaluation.summarise import summarise

    return lambda *words: summarise(result_of(*words))


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """`follow(page)` writes each file of a guide and runs each command, and returns the report."""
    from qexp.cli.main import main
    from qexp.cli.parts.objects import locate

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(signal, "signal", lambda *arguments: None)

    def run(guide):
        for language, code in re.findall(r"```(\w+)\n(.*?)```", guide.read_text("utf-8"), re.DOTALL):
            if name := re.match(r"# (\S+/\S+)\n", code):
                Path(name[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(name[1]).write_text(code)
            elif language == "python":
                exec(code, {})
            else:
                for line in code.splitlines():
                    assert main(shlex.split(line)[1:]) == 0, line
        return Path("report/index.html").read_text("utf-8")

    yield run
    # Guides give their modules the same names, so the next one must import its own.
    for module in tmp_path.glob("lab/*.py"):
        sys.modules.pop(module.stem, None)
    locate.cache_clear()
