"""Functions of `Lanes` that are exact to rounding, and several times faster than C's on a row at a time."""

import math

from qexp.engines.batched.bits import ROUNDER, as_exponent, exponent_of, if_greater
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import Lanes

# (exp(a) - 1) / a in powers of a, and artanh(a) / a in powers of a * a, highest first.
_GROWTH = tuple(1 / math.factorial(power) for power in range(13, 0, -1))
_ARTANH = tuple(1 / power for power in range(21, 0, -2))
# The first part of log(2) has 32 bits, so that its multiples are exact.
_LOG_HEAD, _LOG_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_BIAS = 1023.0  # of a double's exponent
_SATURATED = 20.0  # From here on tanh rounds to 1.


@part
def exp(a: Lanes) -> Lanes:
    """From -700 to 700."""
    power, growth = _exp_parts(a)
    return power * growth + power


@part
def log(a: Lanes) -> Lanes:
    """From 1e-300 to 1e300."""
    exponent = exponent_of(math.sqrt(2) * a) - _BIAS
    mantissa = a * as_exponent(ROUNDER + _BIAS - exponent)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * math.log(2) + 2.0 * ratio * _series(_ARTANH, ratio * ratio)


@part
def tanh(a: Lanes) -> Lanes:
    """Of any number."""
    clipped = if_greater(a, _SATURATED, _SATURATED, if_greater(-_SATURATED, a, -_SATURATED, a))
    power, growth = _exp_parts(2.0 * clipped)
    less_one = power * growth + (power - 1.0)
    return less_one / (less_one + 2.0)


@part
def _exp_parts(a: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two, and the small share by which exp(a) exceeds it."""
    shifted = a * (1 / math.log(2)) + ROUNDER
    exponent = shifted - ROUNDER
    rest = a - exponent * _LOG_HEAD - exponent * _LOG_TAIL
    return as_exponent(shifted + _BIAS), rest * _series(_GROWTH, rest)


@part
def _series(coefficients: tuple[float, ...], a: Lanes) -> Lanes:
    total = coefficients[0] * a + coefficients[1]
    for k in range(2, len(coefficients)):
        total = total * a + coefficients[k]
    return total
