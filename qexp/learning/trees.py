"""Forests and boosted trees as checked arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.engines.base import Engine
from qexp.engines.batched.jit import kernel
from qexp.errors import require
from qexp.learning.classical_scorers import logits_as_scores
from qexp.learning.scorers import Scorer

LEAF = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Trees(Scorer):
    """A sum over decision trees, whose nodes all lie in one table.

    Attributes:
        roots: (trees,) the first node of each.
        features: (nodes,) the input that a node tests, or `LEAF`.
        thresholds: (nodes,) a row goes to the first of the (nodes, 2) `children` if it is at most this.
        values: (nodes, outputs) what a leaf adds to the sum.
        link: The sum is the class `shares`, their `logits`, or the `depth` of an isolation forest.
        single_precision: The inputs are rounded to 32 bits first, as scikit-learn's trees have them.
    """

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints
    values: Floats
    link: Literal["shares", "logits", "depth"]
    single_precision: bool

    def __post_init__(self) -> None:
        # The kernel checks no bounds. A child that always comes after its parent also rules out a loop.
        nodes, indices = len(self.features), (self.roots, self.features, self.children)
        shapes = self.roots.ndim, self.features.shape, self.thresholds.shape, self.children.shape
        require(
            shapes == (1, (nodes,), (nodes,), (nodes, 2))
            and self.values.shape[:-1] == (nodes,)
            and all(array.dtype == np.int64 for array in indices),
            "its trees' tables do not match",
        )
        inner = np.flatnonzero(self.features != LEAF)
        require(
            (self.features >= LEAF).all()
            and ((self.roots >= 0) & (self.roots < nodes)).all()
            and ((self.children[inner] > inner[:, None]) & (self.children[inner] < nodes)).all(),
            "a node of its trees points outside them",
        )

    def scores(self, rows: Floats, engine: Engine) -> Floats:
        require(self.features.max() < rows.shape[1], "its trees test an input that it does not have")
        if self.single_precision:
            rows = as_single(rows).astype(float)
        rows = np.ascontiguousarray(rows)
        sums = _sum_leaves(rows, self.roots, self.features, self.thresholds, self.children, self.values)
        if self.link == "logits":
            return logits_as_scores(sums)
        return 2**-sums if self.link == "depth" else sums


def as_single(rows: Floats) -> np.ndarray:
    """The rows in 32 bits, with the largest such number for any beyond it."""
    largest = np.finfo(np.float32).max
    return rows.clip(-largest, largest).astype(np.float32)


@kernel
def _sum_leaves(
    rows: Floats, roots: Ints, features: Ints, thresholds: Floats, children: Ints, values: Floats
) -> Floats:
    sums = np.zeros((len(rows), values.shape[1]))
    for start in range(0, len(rows), 256):  # a tree then serves many rows while it is in the cache
        for root in roots:
            for row in range(start, min(start + 256, len(rows))):
                node = root
                while features[node] != LEAF:
                    node = children[node, int(rows[row, features[node]] > thresholds[node])]
                for output in range(values.shape[1]):
                    sums[row, output] += values[node, output]
    return sums
