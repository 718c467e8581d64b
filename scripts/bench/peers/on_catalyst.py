"""PennyLane's Lightning simulator, compiled by Catalyst.

Catalyst pins an older JAX than the other peers run best on. So it has an environment of its own, which
`make bench` builds, and is timed there, in a child process on the same core.
"""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from qexp.arrays import Floats
from qexp.engines.reading.gates import GateList, decompose
from scripts.bench.harness import Measured

NAME = "Lightning under Catalyst"
_ROOT = Path(__file__).parents[3]


def measure(
    circuit: GateList, read: int | None, X: Floats, weights: Floats, cotangent: Floats | None
) -> Measured:
    """Run and time a circuit; `catalyst_worker.prepare` describes the arguments."""
    python = Path(os.environ.get("CATALYST_PYTHON") or Path(sys.prefix, "catalyst", "bin", "python"))
    if not python.exists():
        raise RuntimeError(f"There is no {python}: run `make bench`, or set CATALYST_PYTHON.")
    pieces = (piece for gate in circuit.gates for piece in decompose(gate))
    gates = [(name, qubits, [tuple(angle) for angle in angles]) for name, qubits, angles, *_ in pieces]
    job = {
        "qubits": circuit.qubits,
        "gates": gates,
        "read": read,
        "X": X,
        "weights": weights,
        "cotangent": cotangent,
    }
    with TemporaryDirectory() as folder:
        given, found = Path(folder, "job"), Path(folder, "result")
        given.write_bytes(pickle.dumps(job))
        command = [str(python), "-m", "scripts.bench.catalyst_worker", str(given), str(found)]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(_ROOT)}, check=True)
        return pickle.loads(found.read_bytes())
