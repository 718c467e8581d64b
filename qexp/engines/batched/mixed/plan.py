"""The tables that tell the kernels what to do to a mixed state."""

from typing import NamedTuple

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched.plan import Table

# Kinds of step. Those up to SHRINK apply a chain to one qubit.
GROW = 0  # which joins the state, from 0
TURN = 1  # which is in the state
ROTATE = 2  # the same, for a chain of gates alone, which can be undone
SHRINK = 3  # the same, for a constant chain that only scales the Bloch vector and shifts it along Z
DROP = 4  # A qubit leaves the state.
SPREAD = 5  # a constant channel on several qubits
READ = 6  # Some coefficients of Z strings become results.

FIXED = 3
"""The `axis` of a factor that is no rotation, but the constant map `fixed[mask]`."""

# A chain is the product of factors[first:last], on one qubit. A fresh one acts only on the state 0.
CHAIN = np.dtype(
    [("first", "u4"), ("last", "u4"), ("fresh", "u4"), ("has_inputs", "u4"), ("has_weights", "u4")]
)

STEP = np.dtype(
    [
        ("kind", "u4"),
        ("size", "u4"),  # Two to the power of the qubits in the state, with one that joins or leaves.
        ("flip", "u4"),  # An X on the step's qubit flips these bits of the address x.
        ("mask", "u4"),  # A Z flips these of z.
        ("chain", "u4"),
        ("count", "u4"),  # places[xs:] and places[zs:] hold so many addresses: those of the other qubits'
        ("xs", "u4"),  # strings, or in a READ step those that are read.
        ("zs", "u4"),
        ("first", "u4"),  # A SPREAD step is entries[first:last], and a READ step fills results[first:last].
        ("last", "u4"),
        ("source", "u4"),  # Where the state lies in the working memory before the step, and after it.
        ("target", "u4"),
        ("taped_source", "u4"),  # The same on the tape, which keeps the states that a gradient needs.
        ("taped_target", "u4"),
    ]
)

# What a channel adds to one coefficient from another. If `odd`, the other qubits' sign applies.
ENTRY = np.dtype([("source", "u4"), ("target", "u4"), ("odd", "u4"), ("factor", "f8")])

# Steps[first:last] are taped together. The state before them is kept among a tile's checkpoints.
SEGMENT = np.dtype([("first", "u4"), ("last", "u4"), ("checkpoint", "u8"), ("length", "u4")])


class MixedPlan(NamedTuple):
    """A circuit as tables. `factors`, `angles` and `bound` are those of a pure state's `Plan`.

    Attributes:
        fixed: (maps, 3, 4) affine maps of the Bloch vector.
        transformed: Whether the results are all the Z strings of some qubits, and become probabilities.
    """

    steps: Table
    segments: Table
    chains: Table
    factors: Table
    angles: Table
    fixed: Floats
    places: Table
    entries: Table
    bound: int
    transformed: bool
