import hashlib
from pathlib import Path

import pytest

from qexp.cli.config.jobs import describe_cell, with_secrets
from qexp.cli.config.request import read_request
from qexp.cli.config.secrets import concealed, redact
from qexp.cli.running.planning import compose_job
from qexp.tracking.store import Store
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
KEYED = """\
from dataclasses import dataclass, replace

from qexp.data.reader import Reader
from qexp.data.simulated import Bearings


@dataclass(frozen=True, kw_only=True)
class Remote(Reader):
    address: str


def load(address):
    data = Bearings(rows=int(address.rpartition("-")[2])).load()
    return replace(data, reader=Remote(address=address) if address.startswith("kept") else data.reader)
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


@pytest.mark.slow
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
    stand_in = token if "$" in token else "***"
    assert f"{stand_in} is not known" in shown[-1].err
    assert {run.data.params["model.token"] for run in stored()} == {stand_in}
    assert not leaks(*shown)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://host/t.csv?token=X&page=2", "https://host/t.csv?token=***&page=2"),
        ("https://host/t.csv?sv=1&sig=X%2F", "https://host/t.csv?sv=1&sig=***"),
        ("https://X@host/t.csv", "https://***@host/t.csv"),
        ("Server=a;Password=X y&z;Port=1", "Server=a;Password=***;Port=1"),
        ("UID=me;PWD={X;y}", "UID=me;PWD=***"),
        ("host=a password='X y' port=1", "host=a password=*** port=1"),
        ("postgresql://me:X/y@z@host/runs", "postgresql://me:***@host/runs"),
        ("Bearer eyJhbGciOi.eyJzdWIiOi", "Bearer ***"),
        ("Bearer temperature", "Bearer temperature"),
        ("https://host/t.csv?token=${oc.env:KEY}", "https://host/t.csv?token=${oc.env:KEY}"),
        ("https://host:8080/t.csv?page=2", "https://host:8080/t.csv?page=2"),
        ("tokens per second", "tokens per second"),
    ],
)
def test_a_secret_inside_other_text_is_masked(text, shown):
    assert concealed({"source": text, "pwd": 1234}) == {"source": shown, "pwd": "***"}


@pytest.mark.parametrize(
    ("secret", "error", "shown"),
    [
        ("4711", "refused 4711 at line 47110", "refused *** at line 47110"),
        ("a\\b c/d", r"refused 'a\\b c/d' at a%5Cb%20c%2Fd", "refused '***' at ***"),
    ],
)
def test_an_error_shows_no_secret_however_short_or_escaped(secret, error, shown):
    assert redact(error, {("model", "pwd"): (secret, "***")}) == shown


@pytest.mark.slow
@pytest.mark.parametrize("sweeper", ["resume", "basic"])
def test_a_secret_in_a_study_reaches_the_job_and_none_of_hydras_files(qexp, lab, sweeper):
    lab("null")
    lines = ["# @package _global_", "hydra: {sweeper: {params: {model.token: from-the-provider}}}"]
    if sweeper == "resume":
        lines.append("grids: [{model.address: 'a?token=the-provider'}]")
    Path("lab/study").mkdir()
    Path("lab/study/mine.yaml").write_text("\n".join(lines))
    words = "-m", *QUICK, "study=mine", f"hydra/sweeper={sweeper}"
    shown = qexp(*words, "hydra.sweep.dir=swept"), qexp(*words, "--info")
    assert next(Path().glob("given-*")).read_text() == hashlib.sha256(b"from-the-provider").hexdigest()
    assert Path("swept/multirun.yaml").exists()
    assert not leaks(*shown)


@pytest.mark.slow
def test_a_tuned_variable_is_stored_as_its_reference(qexp, lab):
    lab("abc")
    shown = qexp(*QUICK, "model.address={choose:['${oc.env:PROVIDER_KEY}']}")
    (run,) = stored()
    assert Store().summary(run).choices[0]["address"] == "${oc.env:PROVIDER_KEY}"
    assert not leaks(shown)


@pytest.mark.slow
def test_data_is_read_by_its_real_address_and_no_detector_holds_that(qexp, lab):
    lab("abc")
    Path("lab/dataset").mkdir()
    Path("lab/keyed.py").write_text(KEYED)
    Path("lab/dataset/keyed.yaml").write_text("_target_: keyed.load\naddress: null")
    addresses = "'t?key=the-provider-100'", "'t?key=the-provider-120'", "'kept?key=the-provider-140'"
    shown = qexp("-m", *QUICK[1:], "dataset=keyed", f"dataset.address={','.join(addresses)}")
    saved = {run.data.metrics["rows"]: run.data.tags["qexp.detector"] for run in stored()}
    assert saved == {100: "true", 120: "true", 140: "false"}
    assert any("would hold a token" in run.data.tags["mlflow.note.content"] for run in stored())
    assert not leaks(shown)


def test_a_plan_keeps_a_variable_as_its_reference(qexp, pumps, monkeypatch):
    Path("lab/the-provider").mkdir(parents=True)
    pumps.to_csv("lab/the-provider/pumps.csv", index=False)
    monkeypatch.setenv("PLANT", "lab/the-provider")
    qexp("plan", "${oc.env:PLANT}/pumps.csv", "dataset.label=State", "--out", "mine/dataset/pumps.yaml")
    assert not leaks()
    assert (
        compose_job("dataset=pumps", folders=[Path("mine")]).dataset["path"] == "lab/the-provider/pumps.csv"
    )


def test_a_variable_of_any_name_is_stored_as_its_reference(qexp, lab, monkeypatch):
    lab("${oc.env:SEED}")
    monkeypatch.setenv("SEED", "3")
    words = "-m", *QUICK, "model.address=at/${oc.env:PROVIDER_KEY}", "seed=${oc.env:SEED}"
    shown = [qexp(*words, "hydra.sweep.dir=swept"), qexp("rerun", "latest")]
    assert {run.data.params["model.address"] for run in stored()} == {"at/${oc.env:PROVIDER_KEY}"}
    assert {run.data.params["seed"] for run in stored()} == {"3"}
    shown.append(qexp(*words, "model.refuse=true", status=1))
    assert "not known at at/${oc.env:PROVIDER_KEY}" in shown[-1].err
    assert not leaks(*shown)
    monkeypatch.setenv(
        "PROVIDER_KEY", "elsewhere"
    )  # it is not known to be a secret, so it may decide numbers
    assert "1 to run" in qexp(*words).out
    assert len({run.data.params["model.environment"] for run in stored()}) == 2


def test_a_renewed_token_in_the_environment_is_the_same_job(lab, monkeypatch):
    lab("${oc.env:PROVIDER_KEY}")
    request = read_request(["model=locked"], folders=[Path("lab")])
    before = describe_cell(request.cell(request.words), request)
    monkeypatch.setenv("PROVIDER_KEY", "renewed")
    after = describe_cell(request.cell(request.words), request)
    assert (before.job, before.from_environment) == (after.job, after.from_environment)
    assert with_secrets(after.job, after.secrets).model["address"] == "at/renewed"


def test_hydra_gets_its_own_secrets_and_writes_none(qexp, lab):
    lab("${oc.env:PROVIDER_KEY}")
    Path("lab/chat.py").write_text(
        "from hydra.experimental.callback import Callback\n"
        "class Chat(Callback):\n"
        "    def __init__(self, url):\n        print(url, file=open('lab/heard.txt', 'a'))\n"
    )
    url = "https://chat.invalid/?token=from-the-provider"
    words = *QUICK, f"+hydra.callbacks.chat={{_target_:chat.Chat,url:'{url}'}}"
    words += f"+hydra.job.env_set.API_KEY={KEY}", "model.address=Server=a;Password=the-provider"
    words += ("hydra.job.env_copy=[PROVIDER_KEY]",)
    shown = [
        qexp(*words),
        qexp("-m", *words),
        qexp(*words[:-1], "--cfg", "all", "--resolve"),
        qexp(*words, "--info"),
    ]
    assert set(Path("lab/heard.txt").read_text().split()) == {url}
    assert list(Path().rglob("hydra.yaml"))
    assert not leaks(*shown)
    assert "add model.address=..." in qexp("rerun", "latest", status=2).err


@pytest.mark.slow
def test_workers_get_the_secret_and_a_new_one_does_not_run_the_job_again(qexp, lab):
    lab("null")
    words = "-m", *QUICK, "hydra/launcher=joblib"
    shown = qexp(*words, f"model.token={KEY}")
    assert {path.read_text() for path in Path().glob("given-*")} == {hashlib.sha256(KEY.encode()).hexdigest()}
    assert not leaks(shown)
    assert "0 to run" in qexp(*words, "model.token=renewed-key").out
    assert "add model.token=..." in qexp("rerun", "latest", status=2).err


@pytest.mark.slow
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
