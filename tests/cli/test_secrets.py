import hashlib
from pathlib import Path

import pytest

from tests.tracking.harness import stored

KEY = "k3y,(from)-the-provider"
QUICK = ["dataset.rows=100", "protocol.folds=2", "--config-dir", "lab", "model=locked"]
PROVIDER = """\
import hashlib
import os
from pathlib import Path

from sklearn.linear_model import LogisticRegression


def connect(token, address=None, refuse=False):
    if refuse:
        raise RuntimeError(f"{token} is not known at {address}")
    Path(f"given-{os.getpid()}").write_text(hashlib.sha256(token.encode()).hexdigest())
    return LogisticRegression()
"""


@pytest.fixture
def lab(qexp, monkeypatch):
    """Writes a model that needs a token, with this text for it in its file."""
    monkeypatch.setenv("PROVIDER_KEY", KEY)

    def write(token):
        Path("lab/model").mkdir(parents=True, exist_ok=True)
        Path("lab/provider.py").write_text(PROVIDER)
        lines = "_target_: provider.connect", f"token: {token}", "address: at/${.token}", "refuse: false"
        Path("lab/model/locked.yaml").write_text("\n".join(lines))

    return write


def leaks(*shown):
    files = [path for path in Path().rglob("*") if path.is_file() and path.parts[0] != "lab"]
    texts = {str(path): path.read_bytes() for path in files}
    texts["screen"] = "".join(each.out + each.err for each in shown).encode()
    return [name for name, text in texts.items() if b"the-provider" in text]


@pytest.mark.parametrize(
    ("token", "words"),
    [("null", [f"model.token={KEY}"]), ("${oc.env:PROVIDER_KEY}", []), (f"'{KEY}'", [])],
)
def test_a_secret_reaches_its_object_and_no_store_file_or_screen(qexp, lab, token, words):
    lab(token)
    words = [*QUICK, *words]
    shown = [
        qexp(*words, "--cfg", "all", "--resolve", "-p", "model"),
        qexp("-m", *words, "--cfg", "job", "--resolve"),
        qexp(*words, "hydra.run.dir=single"),
        qexp("-m", *words, "model.refuse=false,true", "hydra.sweep.dir=swept", status=1),
    ]
    assert "*** is not known" in shown[-1].err
    assert {run.data.params["model.token"] for run in stored()} == {"***"}
    assert not leaks(*shown)


def test_workers_get_the_secret_and_a_new_one_does_not_run_the_job_again(qexp, lab):
    lab("null")
    words = "-m", *QUICK, "hydra/launcher=joblib"
    shown = qexp(*words, f"model.token={KEY}")
    assert {path.read_text() for path in Path().glob("given-*")} == {hashlib.sha256(KEY.encode()).hexdigest()}
    assert not leaks(shown)
    assert "0 to run" in qexp(*words, "model.token=renewed-key").out
    assert "add model.token=..." in qexp("rerun", "latest", status=2).err


def test_an_engines_objects_are_not_made_to_plan_or_resume(qexp):
    Path("account.py").write_text(
        "from qiskit.primitives import StatevectorSampler\n"
        "def sampler():\n    print('login', file=open('logins.txt', 'a'))\n    return StatevectorSampler()\n"
    )
    words = "-m", "engine=sampler", "engine.sampler={_target_:account.sampler}", "engine.budget=1000000"
    words += "engine.shots=8", "dataset.rows=40", "protocol.folds=2", "optimizer=none"
    qexp(*words)
    assert "0 to run" in qexp(*words).out
    assert Path("logins.txt").read_text() == "login\n"
