"""IBM's cloud in this process: a stand-in for qiskit-ibm-runtime's API client, and for nothing above it.

Its state is a file in the working directory, so that it outlasts a process that is killed.
"""

import json
import os
import signal
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import numpy as np
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import QuantumProgramResultModel
from qiskit_ibm_runtime import QiskitRuntimeService
from qiskit_ibm_runtime.api.exceptions import RequestsApiError
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

from qexp.engines import BatchedEngine

INSTANCE = "crn:v1:bluemix:public:quantum-computing:us-east:a/0:0::"
TOKEN = "a-token-that-must-not-leak"
STATE = Path("cloud.json")
# What becomes of the queued jobs, and after how many of the batch's ten minutes.
_BATCH_ENDINGS = {
    "time limit fails it": ("Failed", 10),
    "time limit cancels it": ("Cancelled", 10),
    "user closes batch": ("Cancelled", 3),
    "fault closes batch": ("Failed", 3),
}


def state():
    empty = {"jobs": [], "sessions": [], "faults": {}, "logins": 0}
    return json.loads(STATE.read_text()) if STATE.exists() else empty


def change(**parts):
    STATE.write_text(json.dumps(state() | parts))


def script(**faults):
    """What goes wrong, as `job2=[...]`: one word is used up each time the second job is touched."""
    change(faults=faults)


def submitted():
    """One text for each circuit that was submitted, unless its job ended before it could run."""
    return [circuit for job in state()["jobs"] for circuit in job["circuits"]]


def _fault(job_id, *kinds):
    faults = state()["faults"]
    if not faults.get(job_id) or faults[job_id][0] not in kinds:
        return None
    kind = faults[job_id].pop(0)
    change(faults=faults)
    if kind.startswith("kill"):
        os.kill(os.getpid(), signal.SIGKILL)
    if kind.startswith("ctrl-c"):
        raise KeyboardInterrupt
    if kind in ("refused", "no answer", "poll fails", "download fails", "search fails"):
        raise RequestsApiError(f"503 for the key {TOKEN}", 503)
    return kind


def _calibration(kind):
    text = (files("qiskit_ibm_runtime.fake_provider.backends.manila") / f"{kind}_manila.json").read_text()
    return json.loads(text) | {"backend_name": "ibm_manila"}


def _execute(params):
    """The circuits' texts, and the service's answer: samples of the noiseless circuits."""
    converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[params["schema_version"]]
    program, _ = converter.decoder(converter.model.model_validate(params))
    (item,) = program.items
    if not hasattr(item, "circuit_arguments"):
        return _twirled(program, item, params)
    circuit, angles = item.circuit, item.circuit_arguments
    probabilities = BatchedEngine().compile(circuit, circuit.parameters, []).bind(angles).probabilities([])
    rng = np.random.default_rng(0)
    outcomes = np.array([rng.choice(len(row), program.shots, p=row / row.sum()) for row in probabilities])
    bits = (outcomes[..., None] >> np.arange(circuit.num_clbits) & 1).astype(bool)
    return [str(hash(tuple(row))) for row in angles], _answer(bits, params)


def _twirled(program, item, params):
    """One text for each shot, and bits that are all 0."""
    bits = np.zeros((*item.shape, program.shots, item.circuit.num_clbits), bool)
    return ["shot"] * bits[..., 0].size, _answer(bits, params)


def _answer(bits, params):
    answer = QuantumProgramResultModel(
        data=[{"results": {"meas": CompressedTensorModel.from_numpy(bits)}, "metadata": {}}],
        metadata={"chunk_timing": []},
        passthrough_data=params["quantum_program"]["passthrough_data"],
        semantic_role="sampler_v2",
    )
    return answer.model_dump_json()


class Client:
    def __init__(self, params):
        self._instance = params.instance

    def list_backends(self, include_mocks=False):
        return [{"name": "ibm_manila"}]

    def backend_configuration(self, backend_name, **options):
        return _calibration("conf")

    def backend_properties(self, backend_name, **options):
        return _calibration("props")

    def backend_status(self, backend_name):
        status = {"operational": True, "pending_jobs": 0, "status_msg": "active"}
        return {"backend_name": backend_name, "backend_version": "1", **status}

    def cloud_usage(self):
        return {}

    def create_session(self, backend, instance, max_time, mode):
        clock = {"max_ttl": 600, "started_at": "2026-01-01T12:00:00Z"}
        sessions = [*state()["sessions"], {"mode": mode, "state": "active", "accepting_jobs": True, **clock}]
        change(sessions=sessions)
        return {"id": str(len(sessions) - 1)}

    def session_details(self, session_id):
        return state()["sessions"][int(session_id)]

    def close_session(self, session_id, minutes=1):
        sessions = state()["sessions"]
        sessions[int(session_id)] |= {"state": "closed", "closed_at": f"2026-01-01T12:{minutes:02}:00Z"}
        change(sessions=sessions)

    def _end_batch_before(self, job_id, status, minutes):
        """Close a job's batch, and end that job and those behind it before they run."""
        jobs = state()["jobs"]
        at = [job["id"] for job in jobs].index(job_id)
        self.close_session(jobs[at]["session_id"], minutes)
        for job in jobs[at:]:
            job |= {"state": {"status": status}, "circuits": []}
        change(jobs=jobs)

    def job_metadata(self, job_id):
        ran = next(job["circuits"] for job in state()["jobs"] if job["id"] == job_id)
        return {
            "timestamps": {"running": "2026-01-01T12:00:00Z" if ran else None},
            "usage": {"status": "completed", "qpu_charge_time_seconds": 2 if ran else 0},
        }

    def program_run(self, program_id, backend_name, params, session_id, job_tags, **options):
        jobs = state()["jobs"]
        job_id = f"job{len(jobs) + 1}"
        if _fault(job_id, "refused", "batch expires"):
            self.close_session(session_id)
        if session_id is not None and self.session_details(session_id)["state"] == "closed":
            raise RequestsApiError("The session is closed.", 409)
        circuits, answer = _execute(params)
        job = {"id": job_id, "program": {"id": program_id}, "session_id": session_id, "tags": job_tags}
        change(jobs=[*jobs, job | {"circuits": circuits, "answer": answer, "state": {"status": "Completed"}}])
        _fault(job_id, "no answer", "kill on submission", "ctrl-c on submission")
        return {"id": job_id, "backend": backend_name}

    def job_get(self, job_id, exclude_params=True):
        if ending := _fault(job_id, *_BATCH_ENDINGS):
            self._end_batch_before(job_id, *_BATCH_ENDINGS[ending])
        fault = _fault(job_id, "poll fails", "kill", "ctrl-c", "Queued", "Cancelled", "Failed", "too long")
        jobs = state()["jobs"]
        job = next((job for job in jobs if job["id"] == job_id and not job.get("deleted")), None)
        if job is None:
            raise RequestsApiError("No such job.", 404)
        if fault == "Queued":
            return job | {"state": {"status": fault}}
        if fault == "too long":
            job["state"] = {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305}
        elif fault:
            job["state"] = {"status": fault}
        if fault:
            change(jobs=jobs)
        return job

    def jobs_get(self, job_tags, **filters):
        _fault("search", "search fails")
        found = [job for job in state()["jobs"] if set(job_tags) <= set(job["tags"])]
        return {"jobs": found, "count": len(found)}

    def job_results(self, job_id):
        _fault(job_id, "download fails")
        return next(job["answer"] for job in state()["jobs"] if job["id"] == job_id)


def _instances(account):
    change(logins=state()["logins"] + 1)
    return [{"crn": INSTANCE, "name": "lab", "plan": "open", "tags": [], "pricing_type": "free"}]


def patches():
    """Put the stand-in in place of the two things in the library that reach the network."""
    return [
        patch("qiskit_ibm_runtime.qiskit_runtime_service.RuntimeClient", Client),
        patch("qiskit_ibm_runtime.accounts.account.Account.list_instances", _instances),
    ]


def backend():
    return QiskitRuntimeService(token=TOKEN, instance=INSTANCE).backend("ibm_manila")
