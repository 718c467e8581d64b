"""The widest circuit that qexp takes."""

from qexp.errors import require

MOST_QUBITS = 20
"""One row's table of outcome probabilities then takes 8 MB, and each further qubit doubles it."""


def check_qubits(qubits: int) -> None:
    """Refuse a circuit that is too wide. Call this before building anything with 2**qubits entries.

    Example:
        >>> check_qubits(26)
        Traceback (most recent call last):
        qexp.errors.UserError: The circuit has 26 qubits, and the limit is 20: use fewer, ...
    """
    require(
        qubits <= MOST_QUBITS,
        f"The circuit has {qubits} qubits, and the limit is {MOST_QUBITS}: use fewer, for example by "
        "lowering preprocessing.components.",
    )
