"""The condition of an `if_test`, as the values of some classical bits under which it holds."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple

from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from qexp.errors import UserError, require

MOST_TESTED_BITS = 3
"""The most bits that one gate may depend on. Each makes the gate's channel 16 times as large."""

_BINARY: dict[str, Callable[[int, int], Any]] = {
    "BIT_AND": operator.and_,
    "BIT_OR": operator.or_,
    "BIT_XOR": operator.xor,
    "LOGIC_AND": operator.and_,
    "LOGIC_OR": operator.or_,
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
}


class Condition(NamedTuple):
    """It holds where the `bits`, least significant first, spell one of the `values`."""

    bits: tuple[int, ...]
    values: tuple[int, ...]

    def holds(self, state: Mapping[int, int]) -> bool:
        """Whether it holds when each bit has this value."""
        return sum(state[bit] << place for place, bit in enumerate(self.bits)) in self.values

    def expression(self, register: ClassicalRegister) -> Any:
        """The condition as `if_test` takes it, on the bits of this register."""
        if len(self.bits) == len(self.values) == 1:
            return register[self.bits[0]], self.values[0]

        def spells(value: int) -> expr.Expr:
            tests = (
                expr.lift(register[bit]) if value >> place & 1 else expr.logic_not(register[bit])
                for place, bit in enumerate(self.bits)
            )
            return reduce(expr.logic_and, tests)

        return reduce(expr.logic_or, map(spells, self.values))


def branches(given: Any, numbers: Mapping[Clbit, int], within: Condition | None) -> list[Condition]:
    """The conditions of the `if` and of the `else`.

    Args:
        given: What `if_test` was given: a bit or a register with its value, or an expression of them.
        numbers: Each classical bit's number.
        within: The condition of the branch that it stands in.
    """
    test = given if isinstance(given, expr.Expr) else expr.equal(given[0], _typed(*given))
    own = {numbers[bit] for variable in expr.iter_vars(test) for bit in _bits_of(variable)}
    bits = tuple(sorted(own.union(within.bits if within else ())))
    require(
        1 <= len(bits) <= MOST_TESTED_BITS,
        f"An 'if_test' depends on {len(bits)} classical bits, with those of the tests round it, and an "
        f"engine takes 1 to {MOST_TESTED_BITS}: test single bits, or a shorter register.",
    )
    taken, skipped = list[int](), list[int]()
    for value in range(2 ** len(bits)):
        state = {bit: value >> place & 1 for place, bit in enumerate(bits)}
        if within is None or within.holds(state):
            (taken if _value(test, numbers, state) else skipped).append(value)
    return [Condition(bits, tuple(taken)), Condition(bits, tuple(skipped))]


def _typed(target: Clbit | ClassicalRegister, value: int) -> expr.Expr:
    if isinstance(target, Clbit):
        return expr.lift(bool(value))
    return expr.lift(int(value), types.Uint(max(len(target), int(value).bit_length())))


def _bits_of(variable: expr.Var) -> list[Clbit]:
    require(
        not variable.standalone,
        f"An 'if_test' reads the variable '{variable.name}', and an engine keeps none: test classical bits.",
    )
    return [variable.var] if isinstance(variable.var, Clbit) else list(variable.var)


def _value(node: Any, numbers: Mapping[Clbit, int], state: Mapping[int, int]) -> int:
    if isinstance(node, expr.Var):
        return sum(state[numbers[bit]] << place for place, bit in enumerate(_bits_of(node)))
    if isinstance(node, expr.Value):
        return node.value
    if isinstance(node, expr.Index):
        return _value(node.target, numbers, state) >> _value(node.index, numbers, state) & 1
    if isinstance(node, expr.Cast) and node.type.kind in (types.Bool, types.Uint):
        value = _value(node.operand, numbers, state)
        return bool(value) if node.type.kind is types.Bool else value % 2**node.type.width
    name = str(getattr(node, "op", "")).rpartition(".")[2]
    if name in ("LOGIC_NOT", "BIT_NOT"):
        return _value(node.operand, numbers, state) ^ (2 ** getattr(node.type, "width", 1) - 1)
    if name in _BINARY:
        return _BINARY[name](_value(node.left, numbers, state), _value(node.right, numbers, state))
    raise UserError("An 'if_test' calculates with its bits: use comparisons and logical operations alone.")
