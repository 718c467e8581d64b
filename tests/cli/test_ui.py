import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
import requests

from tests.tracking.harness import stored


def assert_qexp_runs_into_an_experiment_made_in_the_pages(qexp, server):
    # The second is what a plain `mlflow ui` makes.
    for fields in {"name": "clicked"}, {"name": "served", "artifact_location": "mlflow-artifacts:/9"}:
        requests.post(
            f"{server}/api/2.0/mlflow/experiments/create", json=fields, timeout=60
        ).raise_for_status()
        qexp("model=logistic", "dataset.rows=100", "protocol.folds=2", f"experiment={fields['name']}")
        (run,) = stored(fields["name"])
        url = f"{server}/get-artifact?path=summary.json&run_uuid={run.info.run_id}"
        assert requests.get(url, timeout=60).json()["rows"] == 100


@pytest.mark.slow
def test_the_pages_are_served_on_loopback_until_the_command_is_stopped(qexp):
    qexp("model=logistic", "dataset.rows=100", "experiment=pumps")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "give another with --port" in qexp("ui", "--port", port, status=2).err
    command = [sys.executable, "-m", "qexp", "ui", "--port", str(port)]
    server, answer = psutil.Popen(command, stdout=subprocess.PIPE, text=True), None
    try:
        for _ in range(240):
            with suppress(requests.ConnectionError):
                url = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=pumps"
                answer = requests.get(url, timeout=60).json()
                break
            time.sleep(0.5)
        assert_qexp_runs_into_an_experiment_made_in_the_pages(qexp, f"http://127.0.0.1:{port}")
        family = [server, *server.children(recursive=True)]
        listening = {c.laddr.ip for each in family for c in each.net_connections() if c.status == "LISTEN"}
    finally:
        server.terminate()
    assert f"/#/experiments/{answer['experiment']['experiment_id']}/runs" in server.communicate(timeout=30)[0]
    assert listening == {"127.0.0.1"}
    assert not psutil.wait_procs(family, timeout=30)[1]
