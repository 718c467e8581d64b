"""Chains of rotations and channels on one qubit, and their gradient.

A chain is an affine map of the Bloch vector, stored as the images of I, X, Y and Z: 12 numbers. A fresh one
has the image of the state 0 alone. The trail holds the product after each factor, for the gradient.
"""

from qexp.engines.batched.angles import factor_trig, rotated
from qexp.engines.batched.jit import routine
from qexp.engines.batched.lanes import LanesArray
from qexp.engines.batched.mixed.plan import FIXED, MixedPlan
from qexp.engines.batched.plan import X, Y


@routine
def compose(plan: MixedPlan, number: int, trig: LanesArray, trail: LanesArray, maps: LanesArray) -> None:
    """Multiply a chain's factors into its map."""
    chain, t = plan.chains[number], plan.fixed
    for image in range(1 if chain.fresh else 4):
        one, x, y = 1.0 * (image == 0), 1.0 * (image == 1), 1.0 * (image == 2)
        z = 1.0 * (image == 3 or chain.fresh != 0)
        for index in range(chain.first, chain.last):
            axis, k, at = plan.factors[index].axis, plan.factors[index].mask, 12 * index + 3 * image
            if axis == FIXED:
                x, y, z = (
                    t[k, 0, 0] * one + t[k, 0, 1] * x + t[k, 0, 2] * y + t[k, 0, 3] * z,
                    t[k, 1, 0] * one + t[k, 1, 1] * x + t[k, 1, 2] * y + t[k, 1, 3] * z,
                    t[k, 2, 0] * one + t[k, 2, 1] * x + t[k, 2, 2] * y + t[k, 2, 3] * z,
                )
            else:
                cos, sin = factor_trig(plan, index, trig, trig)
                x, y, z = rotated(axis, cos, sin, x, y, z)
                trail[at], trail[at + 1], trail[at + 2] = x, y, z
        at = 12 * number + 3 * image
        maps[at], maps[at + 1], maps[at + 2] = x, y, z


@routine
def share(
    plan: MixedPlan,
    number: int,
    trig: LanesArray,
    trail: LanesArray,
    by_map: LanesArray,
    by_angle: LanesArray,
) -> None:
    """Empty the gradient in a chain's map into that of its angles."""
    chain, t = plan.chains[number], plan.fixed
    for image in range(1 if chain.fresh else 4):
        at = 12 * number + 3 * image
        x, y, z = by_map[at], by_map[at + 1], by_map[at + 2]
        by_map[at] = by_map[at + 1] = by_map[at + 2] = 0.0
        for index in range(chain.last - 1, chain.first - 1, -1):
            axis, k, at = plan.factors[index].axis, plan.factors[index].mask, 12 * index + 3 * image
            if axis == FIXED:
                x, y, z = (
                    t[k, 0, 1] * x + t[k, 1, 1] * y + t[k, 2, 1] * z,
                    t[k, 0, 2] * x + t[k, 1, 2] * y + t[k, 2, 2] * z,
                    t[k, 0, 3] * x + t[k, 1, 3] * y + t[k, 2, 3] * z,
                )
            else:
                u, v, w = trail[at], trail[at + 1], trail[at + 2]
                by_angle[plan.factors[index].angle] += (
                    v * z - w * y if axis == X else w * x - u * z if axis == Y else u * y - v * x
                )
                cos, sin = factor_trig(plan, index, trig, trig)
                x, y, z = rotated(axis, cos, -1.0 * sin, x, y, z)
