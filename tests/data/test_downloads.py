import hashlib
import io
import json
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from qexp.data.builtin import downloads
from qexp.data.builtin.downloads import Download
from qexp.data.builtin.kaggle import KaggleFile
from qexp.errors import UserError

CONTENT = b"a,b\n" + b"1,2\n" * 5000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.answer(self.server.body, 500 if self.server.requests <= self.server.drops else self.server.sent)

    def do_POST(self):  # Kaggle's two calls: the current version, then the archive
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("/GetDataset"):
            self.answer(json.dumps({"currentVersionNumber": 1}).encode(), None)
        else:
            self.do_GET()

    def answer(self, body, sent):
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.sent, server.status, server.requests = CONTENT, None, 200, 0
        server.drops = 0
        monkeypatch.setattr(downloads, "PAUSES", (0, 0))
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("QEXP_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("QEXP_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("QEXP_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


@pytest.fixture
def table(server):
    return Download(name="set/t.csv", url=f"{server.url}/t.csv", sha256=hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture
def kaggle(server, tmp_path, monkeypatch):
    from kagglesdk import kaggle_env

    monkeypatch.setitem(kaggle_env._env_to_endpoint, kaggle_env.KaggleEnv.LOCAL, server.url)
    monkeypatch.setenv("KAGGLE_API_ENVIRONMENT", "LOCALHOST")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith("KAGGLE_") and "ENVIRONMENT" not in name]:
        monkeypatch.delenv(name)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for name in "train.csv", "test.csv", "pictures/good/1.jpg":
            members.writestr(name, CONTENT)
    server.body = archive.getvalue()
    return KaggleFile(handle="owner/set", name="set/train.csv", siblings=("set/test.csv",))


@pytest.fixture(params=["table", "kaggle"])
def either(request):
    return request.getfixturevalue(request.param)


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_downloads_once(either, server, tmp_path):
    assert either.find() is None
    assert either.fetch() == either.fetch() == tmp_path / "data" / either.name
    assert (either.find().read_bytes(), server.requests) == (CONTENT, 1)


def test_a_dropped_transfer_is_tried_again(either, server):
    server.drops = 2
    assert (either.fetch().read_bytes(), server.requests) == (CONTENT, 3)


def test_a_refusal_is_not_tried_again(table, server):
    server.status = 404
    with pytest.raises(UserError, match="404"):
        table.fetch()
    assert server.requests == 1


def test_broken_transfer_leaves_nothing_and_a_second_try_works(either, server, tmp_path):
    server.sent = 500
    with pytest.raises(UserError, match=r"Could not download .* Run again"):
        either.fetch()
    assert files(tmp_path) == []
    server.sent = None
    assert either.fetch().read_bytes() == CONTENT


def test_refusal_gives_the_status(either, server):
    server.status = 403
    with pytest.raises(UserError, match="HTTP status 403"):
        either.fetch()


def test_wrong_content_is_not_kept(either, server, tmp_path):
    server.body = b"<html>Please sign in</html>"
    with pytest.raises(UserError, match="Run again"):
        either.fetch()
    assert files(tmp_path) == []


def test_offline_makes_no_request(either, server, monkeypatch):
    monkeypatch.setenv("QEXP_OFFLINE", "1")
    with pytest.raises(UserError, match="is missing and QEXP_OFFLINE"):
        either.fetch()
    assert server.requests == 0


def test_edited_file_is_reported_and_left_alone(table, server):
    path = table.fetch()
    path.write_text("mine")
    with pytest.raises(UserError, match=r"damaged or was edited.*Move it away"):
        table.fetch()
    assert (path.read_text(), server.requests) == ("mine", 1)


def test_read_only_data_folder_falls_back_to_the_cache(either, tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    access = os.access  # permission bits do not bind root, who runs many CI jobs
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path / "data" and access(path, mode))
    assert either.fetch() == either.find() == tmp_path / "cache/data" / either.name


def test_concurrent_downloads(table, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: table.fetch().read_bytes(), range(6))) == {CONTENT}
    assert files(tmp_path) == ["data/set/t.csv"]


def test_kaggle_keeps_siblings_but_never_over_a_file(kaggle, tmp_path):
    kaggle.fetch().unlink()
    assert files(tmp_path) == ["data/set/test.csv"]
    (tmp_path / "data/set/test.csv").write_text("mine")
    kaggle.fetch()
    assert (tmp_path / "data/set/test.csv").read_text() == "mine"


def test_kaggle_folder_fetched_by_many_at_once(kaggle, tmp_path):
    pictures = KaggleFile(handle="owner/set", name="set/pictures")
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: pictures.fetch(), range(4)))) == 1
    assert files(tmp_path) == ["data/set/pictures/good/1.jpg"]


def test_kaggle_archive_without_the_file(kaggle):
    with pytest.raises(UserError, match=r"no longer holds other\.csv"):
        KaggleFile(handle="owner/set", name="set/other.csv").fetch()
