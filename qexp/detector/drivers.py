"""Finds the inputs that drove an alarm."""

from collections.abc import Callable

import numpy as np

from qexp.arrays import Floats, Ints

SUSPECTS, DRIVERS = 6, 3


def find_drivers(
    values: Floats, starts: Ints, suspicion: Floats, normal: Floats, score: Callable[[Floats], Floats]
) -> Ints:
    """Of the most suspect inputs of each row, those whose return to normal lowers its score most.

    Args:
        values: (rows, columns) the rows that raised an alarm.
        starts: (inputs,) the first column of each input; a category has several.
        suspicion: (rows, inputs) how unusual each input is; infinite if it never varied before.
        normal: (columns,) what an input returns to. NaN leaves it to be filled in from the others.
        score: From such rows to their (rows,) scores.

    Returns:
        (rows, up to `DRIVERS`) inputs, the strongest first, padded with -1.
    """
    rows, suspects = np.arange(len(values))[:, None], np.argsort(-suspicion, axis=1)[:, :SUSPECTS]
    owners = np.searchsorted(starts, np.arange(values.shape[1]), side="right") - 1
    after = [score(np.where(owners == suspect[:, None], normal, values)) for suspect in suspects.T]
    relief = score(values)[:, None] - np.column_stack(after)
    # An input that has left its only value comes first, since it may well be what disturbs the others.
    departed = np.isinf(suspicion[rows, suspects])
    relief = np.where(departed, np.maximum(1.01 * relief.max(axis=1, keepdims=True), 1e-300), relief)
    order = np.argsort(-relief, axis=1, kind="stable")[:, :DRIVERS]
    relief = relief[rows, order]
    drivers = np.where((relief > 0) & (relief >= 0.1 * relief[:, :1]), suspects[rows, order], -1)
    # A saturated score may fall for no single input; the most suspect one then stands.
    drivers[:, 0] = np.where(drivers[:, 0] < 0, suspects[:, 0], drivers[:, 0])
    return drivers
