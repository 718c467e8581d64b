"""Angles and amplitudes that are formulas of inputs and weights, as a table of elementary operations.

A `Tape` holds each operation once, however many formulas share it. `batched/tape.py` evaluates the table
for many rows at a time, and differentiates it in reverse.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache, reduce
from math import isclose, isfinite
from operator import or_
from typing import Any, TypeAlias

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from qexp.arrays import Floats
from qexp.errors import UserError, require

OPERATIONS = range(22)
CONSTANT, ADD, SUBTRACT, MULTIPLY, POWER, ATAN2, HYPOT = OPERATIONS[:7]
SIN, COS, TAN, ASIN, ACOS, ATAN, EXP, LOG, ABS, SIGN = OPERATIONS[7:17]
# No angle holds these. They come from `tracing.py`.
DIVIDE, RECTIFY, TANH, DOT, MEASURE = OPERATIONS[17:]
NODE = np.dtype([("operation", "u4"), ("left", "u4"), ("right", "u4"), ("constant", "f8")])

# What a value depends on. These are bits, so that a formula's is the OR of its parts'.
NOTHING, INPUTS, WEIGHTS, BOTH, MEASURED = range(5)

_FUNCTIONS = {"sin": SIN, "cos": COS, "tan": TAN, "asin": ASIN, "acos": ACOS, "atan": ATAN}
_FUNCTIONS |= {"exp": EXP, "log": LOG, "Abs": ABS, "sign": SIGN, "Add": ADD, "Mul": MULTIPLY, "Pow": POWER}

Tree: TypeAlias = float | Parameter | tuple
"""A number, a parameter, or an operation followed by its arguments."""


@lru_cache(maxsize=4096)
def _tree(expression: ParameterExpression) -> Tree:
    """Read an expression by way of SymPy, which is Qiskit's public view of its structure."""
    parameters = {parameter.name: parameter for parameter in expression.parameters}

    def read(node: Any) -> Tree:
        kind = type(node).__name__
        if node.is_Symbol:
            return parameters[node.name]
        if node.is_number and node.is_real:
            return float(node)
        if kind in ("conjugate", "re"):  # Every part is real, or else its evaluation is refused.
            return read(node.args[0])
        if kind == "im":
            return 0.0
        if kind not in _FUNCTIONS:
            raise UserError(f"The formula {expression} is not real: write it with real numbers alone.")
        return (_FUNCTIONS[kind], *map(read, node.args))

    # An expression still lists the parameters that cancelled, and where a bare one is left, `sympify` returns
    # any of them. Twice an expression is never bare.
    formula = (2 * expression).sympify() / 2
    tree = read(formula)
    _check_reading(formula, expression)
    return tree


def _check_reading(formula: Any, expression: ParameterExpression) -> None:
    """Refuse a SymPy formula that differs from Qiskit's own value at a point where that is real."""
    parameters = sorted(expression.parameters, key=lambda parameter: parameter.name)
    for values in np.random.default_rng(0).uniform(0.1, 0.9, (2, len(parameters))).tolist():
        expected = complex(expression.bind_all(dict(zip(parameters, values, strict=True))))
        if expected.imag or not isfinite(expected.real):
            continue
        named = {parameter.name: value for parameter, value in zip(parameters, values, strict=True)}
        found = complex(formula.xreplace({symbol: named[symbol.name] for symbol in formula.free_symbols}))
        require(
            isclose(found.real, expected.real, rel_tol=1e-6, abs_tol=1e-9),
            f"Qiskit describes the formula {expression} as {formula}, which has another value: write it in "
            "another way.",
        )


class Tape:
    """Values in the order of their evaluation, by number: the inputs, the weights, and then the nodes.

    Args:
        index: Each parameter's number.
        inputs: How many of the parameters are inputs.
        bound_by_qiskit: Let Qiskit give the value of each expression, and the tape only its slopes.

    Attributes:
        uses: What each value depends on.
        subject: What the next nodes are part of, for the message if one of them has no finite value.
    """

    def __init__(self, index: Mapping[Any, int], inputs: int, *, bound_by_qiskit: bool = False) -> None:
        self._index, self._inputs, self._bound_by_qiskit = index, inputs, bound_by_qiskit
        self._expressions: dict[ParameterExpression, int] = {}
        self.uses = [INPUTS] * inputs + [WEIGHTS] * (len(index) - inputs)
        self.subject: object = None
        self._nodes: dict[tuple[int, int, int, float], int] = {}
        self._subjects: list[object] = []

    def formula(self, value: float | ParameterExpression) -> int:
        """The number of an expression's value."""
        if not isinstance(value, ParameterExpression):
            return self.constant(float(value))
        for parameter in value.parameters:
            if parameter not in self._index:
                raise UserError(
                    f"The formula {value} has parameter '{parameter}', which is not listed: add it to the "
                    "inputs or the weights."
                )
        if isinstance(value, Parameter):
            return self._index[value]
        self.subject = value
        number = self._add(_tree(value))
        if not self._bound_by_qiskit or not value.parameters:
            return number
        if value not in self._expressions:
            # A node of its own, told from others by its constant, so that nothing rests on our reading.
            node = (MULTIPLY, self.constant(1.0), number, float(len(self._expressions) + 1))
            uses = reduce(or_, (self.uses[self._index[parameter]] for parameter in value.parameters))
            self._expressions[value] = self._node(node, uses)
        return self._expressions[value]

    def constant(self, value: float) -> int:
        """The number of a constant."""
        return self._node((CONSTANT, 0, 0, value), NOTHING)

    def apply(self, operation: int, left: int, right: int | None = None) -> int:
        """The number of an operation's result."""
        right = left if right is None else right
        return self._node((operation, left, right, 0.0), self.uses[left] | self.uses[right])

    def scaled(self, value: int, factor: float) -> int:
        """The number of a value times a constant."""
        return self.apply(MULTIPLY, self.constant(factor), value)

    def formulas(self, outputs: Sequence[int], *, inputs: bool = True) -> "Formulas":
        """What evaluates these values. Without `inputs`, it takes rows that have no columns."""
        first, nodes = len(self._index), list(self._nodes)
        needed = set(outputs)
        for (operation, left, right, _), number in reversed(self._nodes.items()):
            if number in needed and operation != CONSTANT:
                needed.update((left, right))
        kept = sorted(number for number in needed if number >= first)
        order = [*range(0 if inputs else self._inputs, first), *kept]
        position = {number: at for at, number in enumerate(order)}
        records = [
            (operation, position.get(left, 0), position.get(right, 0), constant)
            for operation, left, right, constant in (nodes[number - first] for number in kept)
        ]
        expressions = {number: expression for expression, number in self._expressions.items()}
        return Formulas(
            np.array(records, NODE),
            np.array([position[number] for number in outputs], np.uint32),
            [self._subjects[number - first] for number in kept],
            list(self._index)[0 if inputs else self._inputs :],
            {at: expressions[number] for at, number in enumerate(outputs) if number in expressions},
        )

    def _add(self, tree: Tree) -> int:
        if isinstance(tree, float):
            return self.constant(tree)
        if not isinstance(tree, tuple):
            return self._index[tree]
        operation, arguments = tree[0], [self._add(argument) for argument in tree[1:]]
        if len(arguments) == 1:
            return self.apply(operation, arguments[0])
        return reduce(lambda left, right: self.apply(operation, left, right), arguments)

    def _node(self, node: tuple[int, int, int, float], uses: int) -> int:
        if node not in self._nodes:
            self._nodes[node] = len(self.uses)
            self.uses.append(uses)
            self._subjects.append(self.subject)
        return self._nodes[node]


class Formulas:
    """Some values of a `Tape`, as a function of checked (rows, inputs) X and (weights,) weights.

    Args:
        parameters: Those of the columns of X, and then the weights.
        bound: The outputs whose values Qiskit gives, by position.
    """

    def __init__(
        self,
        nodes: np.ndarray,
        outputs: np.ndarray,
        subjects: list[object],
        parameters: list[Any],
        bound: Mapping[int, ParameterExpression],
    ) -> None:
        from qexp.engines.batched import tape  # Numba loads only for a circuit that has formulas.

        self.nodes, self.outputs, self._subjects = nodes, outputs, subjects
        self._parameters, self._bound = parameters, bound
        self._evaluate, self._differentiate = tape.evaluate, tape.differentiate

    def __call__(self, X: Floats, weights: Floats) -> Floats:
        """(rows, outputs) values."""
        values = np.empty((len(X), len(self.outputs)))
        row, node = self._evaluate(self.nodes, self.outputs, X, weights, values)
        if node < 0:
            if self._bound:
                values[:, list(self._bound)] = self._from_qiskit(X, weights)
            return values
        subject, where = self._subjects[node], f" in row {row}" if X.shape[1] else ""
        if isinstance(subject, str):
            raise UserError(
                f"The {subject} cannot be normalised{where}, as they are all 0 or of extreme size: scale the "
                "inputs, or add a constant one."
            )
        raise UserError(
            f"The formula {subject} has no finite real value{where}: keep its parameters in its domain."
        )

    def _from_qiskit(self, X: Floats, weights: Floats) -> Floats:
        rows = (dict(zip(self._parameters, row + weights.tolist(), strict=True)) for row in X.tolist())
        values = [[expression.bind_all(row) for expression in self._bound.values()] for row in rows]
        return np.real(values).reshape(len(X), len(self._bound))

    def pull(self, X: Floats, weights: Floats, cotangent: Floats, *, inputs: bool) -> tuple[Floats, Floats]:
        """The gradients in the weights and, if asked for, in X, from the (rows, outputs) cotangent."""
        by_weight, by_input = np.empty(len(weights)), np.empty(X.shape if inputs else (0, 0))
        if not self._differentiate(self.nodes, self.outputs, X, weights, cotangent, by_weight, by_input):
            raise UserError(
                "A formula in the circuit has no finite slope at these values, as a square root has none at "
                "0: keep the inputs and weights inside its domain."
            )
        return by_weight, by_input
