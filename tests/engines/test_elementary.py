"""The kernels' own exp, log and tanh, against NumPy's."""

import numpy as np
import pytest

from qexp.engines.reading import formulas
from qexp.errors import UserError

SIZES = 10 ** np.linspace(-320, 308, 4001)
SIGNED = np.concatenate([-SIZES[::-1], [0], SIZES, np.linspace(-760, 760, 4001), np.linspace(-25, 25, 4001)])


def evaluated(operation, values):
    tape = formulas.Tape({"x": 0}, 1)
    return tape.formulas([tape.apply(operation, 0)])(values[:, None].copy(), np.empty(0))[:, 0]


@pytest.mark.parametrize(
    ("operation", "reference", "values"),
    [
        (formulas.EXP, np.exp, SIGNED[SIGNED < 709]),
        (formulas.LOG, np.log, np.concatenate([SIZES, np.linspace(0.5, 2, 3001)])),
        (formulas.TANH, np.tanh, SIGNED),
    ],
    ids=["exp", "log", "tanh"],
)
def test_it_is_exact_to_rounding_over_its_whole_domain(operation, reference, values):
    np.testing.assert_allclose(evaluated(operation, values), reference(values), rtol=2e-15, atol=1e-322)


@pytest.mark.parametrize(("operation", "value"), [(formulas.EXP, 710), (formulas.LOG, 0), (formulas.LOG, -1)])
def test_one_row_outside_the_domain_is_named(operation, value):
    with pytest.raises(UserError, match="no finite real value in row 2"):
        evaluated(operation, np.array([1.0, 2.0, value, 3.0]))
