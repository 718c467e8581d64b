"""`model=circuit`: a classifier from an OpenQASM 3 or QPY file."""

import io
import re
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from qiskit import qasm3, qpy
from qiskit.circuit import Parameter, QuantumCircuit

from qexp.architectures.blueprint import Blueprint
from qexp.architectures.own import GivenCircuit
from qexp.errors import UserError, require


@dataclass(frozen=True, eq=False, kw_only=True)
class CircuitFile(GivenCircuit):
    """As `OwnCircuit`, for a circuit in a file.

    Inputs and weights each go in the order of their names, with x2 before x10.

    Attributes:
        file: QPY if its name ends in .qpy, and otherwise OpenQASM 3.
        inputs: The parameters whose names start with this, or with one of these, take a row's components.
            Every other parameter is a weight.
    """

    file: str
    inputs: str | list[str] = "x"
    qubit: int | None = None

    def __post_init__(self) -> None:
        self.components_needed()

    @property
    def circuit(self) -> QuantumCircuit:
        """The circuit in the file."""
        return read_circuit(Path(self.file).expanduser())

    def components_needed(self) -> int:
        return len(self._roles()[0])

    def design(self, components: int, classes: int) -> Blueprint:
        return self._classifier(self.circuit, *self._roles(), self.qubit, components)

    def _roles(self) -> tuple[list[Parameter], list[Parameter]]:
        """The inputs and the weights."""
        parameters, inputs = sorted(self.circuit.parameters, key=_numbered), list[Parameter]()
        for prefix in [self.inputs] if isinstance(self.inputs, str) else self.inputs:
            # Qiskit writes x[0] to OpenQASM as _x_0_.
            named = [p for p in parameters if p.name.lstrip("_").startswith(prefix.lstrip("_"))]
            listing = ", ".join(p.name for p in parameters[:12]) + (", ..." if len(parameters) > 12 else "")
            require(
                named,
                f"model.inputs={prefix}: no parameter in {self.file} starts with that. Give the start of the "
                f"inputs' names. Its parameters are: {listing or 'none'}.",
            )
            inputs += [parameter for parameter in named if parameter not in inputs]
        require(inputs, "model.inputs is empty: give the start of the inputs' names, such as x.")
        return inputs, [parameter for parameter in parameters if parameter not in inputs]


def read_circuit(path: Path) -> QuantumCircuit:
    """The one circuit in a QPY or OpenQASM 3 file."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"model.file={path} cannot be read: {error.strerror}. Check the path.") from None
    return _parsed(content, path).copy()


@lru_cache(maxsize=4)  # each fold designs anew, and the OpenQASM parser takes up to seconds
def _parsed(content: bytes, path: Path) -> QuantumCircuit:
    is_qpy, complaints = path.suffix.lower() == ".qpy", io.StringIO()
    try:
        with redirect_stderr(complaints):  # the parser prints where the syntax is wrong, and raises no words
            circuits = qpy.load(io.BytesIO(content)) if is_qpy else [qasm3.loads(content.decode("utf-8-sig"))]
    except Exception as error:  # each of these parsers fails in its own way on a file it does not accept
        reason = " ".join((complaints.getvalue() or str(error) or "its syntax is wrong").split())
        kind, writer = ("QPY", "qpy.dump") if is_qpy else ("OpenQASM 3", "qasm3.dump")
        raise UserError(
            f"model.file={path} cannot be read as {kind}: {reason:.160}. Write it with qiskit.{writer}."
        ) from None
    require(len(circuits) == 1, f"model.file={path} holds {len(circuits)} circuits: save one alone.")
    return circuits[0]


def _numbered(parameter: Parameter) -> list[str | int]:
    parts = re.split(r"([0-9]+)", parameter.name.lstrip("_"))
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
