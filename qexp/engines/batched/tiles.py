"""What the kernels for pure and for mixed states both do with a tile: address it, and move it in and out."""

import numpy as np

from qexp.arrays import Floats
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LANES, LanesArray, as_doubles, gather, parity, scatter, transpose
from qexp.engines.batched.plan import Plan


@part
def even_address(count: int, mask: int) -> np.uint32:
    """The count-th address whose bits in the mask have even parity."""
    pivot = mask & -mask
    address = count + (count & -pivot)
    return np.uint32(
        address | (pivot & -parity(address & mask))
    )  # Unsigned, it needs no wrapping as an index.


@part
def write_rows(columns: LanesArray, rows: Floats, tile: int) -> None:
    """Copy a tile's columns into its part of the (rows, columns) array."""
    width, count = len(columns), len(rows) - tile * LANES
    if count <= 0:
        return
    target, squared = as_doubles(rows)[tile * LANES * width :], width - width % LANES if count >= LANES else 0
    for column in range(0, squared, LANES):
        transpose(as_doubles(columns[column:]), LANES, target[column:], width)
    for column in range(squared, width):
        scatter(target, column, width, count, columns[column])


@part
def read_rows(rows: Floats, tile: int, columns: LanesArray) -> None:
    """The reverse of `write_rows`. Lanes past the last row are zero, and so add nothing to a gradient."""
    read_tile(as_doubles(rows)[tile * LANES * len(columns) :], len(rows) - tile * LANES, columns)


@part
def read_tile(source: Floats, count: int, columns: LanesArray) -> None:
    """As `read_rows`, from the first of so many rows that are laid end to end."""
    width = len(columns)
    squared = width - width % LANES if count >= LANES else 0
    for column in range(0, squared, LANES):
        transpose(source[column:], width, as_doubles(columns[column:]), LANES)
    for column in range(squared, width):
        columns[column] = gather(source, column, width, count)


@part
def earliest_step(plan: Plan, inputs: bool) -> int:
    """The step at which a backward sweep may stop, as none before it has a wanted parameter."""
    if inputs and plan.loaded:
        return -1
    for index in range(plan.length):
        if plan.steps[index].has_weights or (inputs and plan.steps[index].has_inputs):
            return index
    return plan.length
