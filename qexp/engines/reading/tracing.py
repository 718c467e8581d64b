"""Turns NumPy code into a tape, by running it on arrays that note each operation and hold no numbers.

So a read-out, a classical layer or a loss is written once, for NumPy, and a kernel can run it too.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from qexp.engines.reading import formulas as f

# With more operations than this for each row, NumPy's own arithmetic makes up for the cost of its calls.
MOST_OPERATIONS = 4096

_UFUNCS: dict[np.ufunc, int] = {
    np.add: f.ADD,
    np.subtract: f.SUBTRACT,
    np.multiply: f.MULTIPLY,
    np.divide: f.DIVIDE,
    np.exp: f.EXP,
    np.log: f.LOG,
    np.tanh: f.TANH,
}
_WITHOUT_ARGUMENTS = f.CONSTANT, f.DOT, f.MEASURE  # Their `left` and `right` are not values.


class TooLongError(Exception):
    """The code takes over `MOST_OPERATIONS`."""


class Graph(NamedTuple):
    """A row's loss as tables. Values are numbered as on a tape: inputs, weights, and then nodes.

    The nodes are in stages, by what they depend on. Each field from `first` to `after` is the value at
    which a stage starts.

    Attributes:
        nodes: `NODE` records. A `DOT` is the sum of `products[left:right]`, and its `constant` is 0 if no
            weight enters their first factors, which then need no gradient.
        products: (terms, 2) the values that are multiplied.
        first: These depend on weights alone, or on nothing.
        of_inputs: These depend on inputs alone.
        of_both: These depend on inputs and weights.
        measured: A circuit gives these.
        after: These depend on what it gave.
        loss: The result.
    """

    nodes: Any
    products: Any
    first: int
    of_inputs: int
    of_both: int
    measured: int
    after: int
    loss: int


class Recording(f.Tape):
    """A tape that `Traced` arrays write on. It leaves out terms of 0 and factors of 1."""

    def __init__(self, inputs: int, weights: int) -> None:
        super().__init__({number: number for number in range(inputs + weights)}, inputs)
        self._products: list[tuple[int, int]] = []
        self._zero, self._one = self.constant(0.0), self.constant(1.0)

    def array(self, values: Any) -> "Traced":
        """Numbers as constants on this tape; a traced array as it is."""
        if isinstance(values, Traced):
            return values
        distinct, where = np.unique(np.asarray(values, float), return_inverse=True)
        return Traced(self, np.array([self.constant(value) for value in distinct.tolist()])[where])

    def apply(self, operation: int, left: int, right: int | None = None) -> int:
        if operation == f.MULTIPLY and self._zero in (left, right):
            return self._zero
        if operation == f.SUBTRACT and right == self._zero:
            return left
        if right is not None and operation in (f.ADD, f.MULTIPLY):
            neutral = self._zero if operation == f.ADD else self._one
            if neutral in (left, right):
                return right if left == neutral else left
        return super().apply(operation, left, right)

    def maximum(self, left: int, right: int) -> int:
        """The number of the larger value."""
        return self.apply(f.ADD, right, self.apply(f.RECTIFY, self.apply(f.SUBTRACT, left, right)))

    def dot(self, lefts: Iterable[int], rights: Iterable[int]) -> int:
        """The number of a sum of products."""
        pairs = [pair for pair in zip(lefts, rights, strict=True) if self._zero not in pair]
        if len(pairs) < 2:
            return self.apply(f.MULTIPLY, *pairs[0]) if pairs else self._zero
        self._products += pairs
        first, second = (
            reduce(or_, (self.uses[value] for value in side)) for side in zip(*pairs, strict=True)
        )
        start, stop = len(self._products) - len(pairs), len(self._products)
        return self._node((f.DOT, start, stop, float(first > f.INPUTS)), first | second)

    def measure(self, count: int) -> list[int]:
        """The numbers of so many values that a circuit will give."""
        return [self._node((f.MEASURE, len(self.uses), 0, 0.0), f.MEASURED) for _ in range(count)]

    def replay(self, formulas: f.Formulas, arguments: Iterable[int]) -> list[int]:
        """The numbers of another tape's formulas, given those of their inputs and weights."""
        values = list(arguments)
        for operation, left, right, constant in formulas.nodes.tolist():
            if operation == f.CONSTANT:
                values.append(self.constant(constant))
            else:
                values.append(self.apply(operation, values[left], values[right]))
        return [values[output] for output in formulas.outputs]

    def graph(self, loss: int) -> tuple[Graph, NDArray[np.uint32]]:
        """The tables, and the number that each value has in them."""
        first, nodes = len(self._index), np.array(list(self._nodes), f.NODE)
        uses, operations = np.array(self.uses[first:]), nodes["operation"]
        tests = [operations == f.MEASURE, uses >= f.MEASURED, uses == f.BOTH, uses == f.INPUTS]
        stages = np.select(tests, [3, 4, 2, 1])
        order = np.argsort(stages, kind="stable")
        numbers = np.concatenate([np.arange(first), first + np.argsort(order)]).astype(np.uint32)
        takes_values = ~np.isin(operations, _WITHOUT_ARGUMENTS)
        for side in "left", "right":
            nodes[side][takes_values] = numbers[nodes[side][takes_values]]
        of_inputs, of_both, measured, after = (first + np.searchsorted(stages[order], [1, 2, 3, 4])).tolist()
        products = numbers[np.array(self._products, int).reshape(-1, 2)]
        return Graph(
            nodes[order], products, first, of_inputs, of_both, measured, after, int(numbers[loss])
        ), numbers

    def unread(self, loss: int) -> list[bool]:
        """For each measured value, whether the loss does without it."""
        taken = {loss, *(value for pair in self._products for value in pair)}
        for operation, left, right, _ in self._nodes:
            if operation not in _WITHOUT_ARGUMENTS:
                taken.update((left, right))
        return [number not in taken for node, number in self._nodes.items() if node[0] == f.MEASURE]

    def _node(self, node: tuple[int, int, int, float], uses: int) -> int:
        if len(self.uses) + len(self._products) > MOST_OPERATIONS:
            raise TooLongError
        return super()._node(node, uses)


class Traced(NDArrayOperatorsMixin):
    """An array of a tape's values, with as much of NumPy's interface as qexp's own models use.

    Example:
        >>> tape = Recording(inputs=2, weights=2)
        >>> row, weights = Traced(tape, [[0, 1]]), Traced(tape, [[2], [3]])
        >>> np.tanh(row.dot(weights) + 1).shape
        (1, 1)
    """

    def __init__(self, tape: Recording, numbers: Any) -> None:
        self.tape, self.numbers = tape, np.asarray(numbers, int)
        self.shape = self.numbers.shape

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, key: Any) -> "Traced":
        return Traced(self.tape, self.numbers[key])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> "Traced":
        if ufunc is np.negative:
            return 0 - self
        if ufunc is np.logaddexp:
            larger = np.maximum(*arguments)
            return larger + np.log(np.exp(arguments[0] - larger) + np.exp(arguments[1] - larger))
        note: Any = self.tape.maximum if ufunc is np.maximum else partial(self.tape.apply, _UFUNCS[ufunc])
        noting = np.frompyfunc(note, ufunc.nin, 1)
        numbers = [self.tape.array(argument).numbers for argument in arguments]
        return Traced(self.tape, getattr(noting, method)(*numbers, **options))

    def __array_function__(self, function: Callable, kinds: Any, arguments: Any, options: Any) -> "Traced":
        if function is np.concatenate:
            return Traced(self.tape, np.concatenate([part.numbers for part in arguments[0]], **options))
        if function is not np.vdot:
            return NotImplemented
        left, right = (self.tape.array(argument).numbers.ravel().tolist() for argument in arguments)
        return Traced(self.tape, self.tape.dot(left, right))

    @property
    def T(self) -> "Traced":
        """The transpose."""
        return Traced(self.tape, self.numbers.T)

    def reshape(self, *shape: int) -> "Traced":
        """The same values in another shape."""
        return Traced(self.tape, self.numbers.reshape(*shape))

    def copy(self, order: str = "C") -> "Traced":
        """Itself, since it never changes."""
        return self

    def dot(self, other: Any) -> "Traced":
        """The product of two matrices."""
        rows, columns = self.numbers.tolist(), self.tape.array(other).numbers.T.tolist()
        return Traced(self.tape, [[self.tape.dot(row, column) for column in columns] for row in rows])

    def sum(self) -> Any:
        """The total of all values."""
        return self.reshape(1, -1).dot(np.ones((self.numbers.size, 1)))[0, 0]

    def max(self, axis: int, *, keepdims: bool = False) -> Any:
        """The largest values along an axis."""
        return np.maximum.reduce(self, axis=axis, keepdims=keepdims)  # type: ignore[call-overload]
