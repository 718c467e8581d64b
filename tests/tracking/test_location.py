import os
from urllib.parse import quote

import pytest
from sqlalchemy import make_url

from qexp.tracking.client import client_settings, client_uri
from qexp.tracking.location import Location

PASSWORDS = ["hunter2", "p@ss/w:rd#?", "pässwörd [1]"]


@pytest.mark.parametrize("spelling", [str, lambda text: quote(text, safe="")])
@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_reaches_the_server_and_no_message(monkeypatch, password, spelling):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"postgresql://me:{spelling(password)}@127.0.0.1:5432/runs")
    url = make_url(client_uri(Location.current()))
    assert (url.username, url.password, url.host, url.database) == ("me", password, "127.0.0.1", "runs")
    assert Location.current().shown == "postgresql://me:***@127.0.0.1:5432/runs"
    assert Location.current().redacted(f"{password} {quote(password, safe='')}") == "*** ***"

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:{spelling(password)}@127.0.0.1:5000")
    assert client_uri(Location.current()) == "http://127.0.0.1:5000"
    with client_settings():
        assert os.environ["MLFLOW_TRACKING_PASSWORD"] == password
    assert "MLFLOW_TRACKING_PASSWORD" not in os.environ


def test_a_password_in_the_query_is_hidden(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "postgresql://127.0.0.1:5432/runs?password=a@b&user=me")
    assert Location.current().shown == "postgresql://127.0.0.1:5432/runs?password=***&user=me"
