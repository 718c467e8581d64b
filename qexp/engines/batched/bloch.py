"""Products of rotations and channels on one qubit, and their gradient.

Such a product is an affine map of the Bloch vector, stored as the images of I, X, Y and Z: 12 numbers.
The trail holds the product after each of its factors, which is all that the gradient needs.
"""

from qexp.engines.batched.angles import factor_trig, rotated
from qexp.engines.batched.jit import part
from qexp.engines.batched.lanes import LanesArray
from qexp.engines.batched.plan import CHANNEL, Plan, Step, X, Y


@part
def compose(
    plan: Plan, step: Step, bound: LanesArray, trig: LanesArray, trail: LanesArray, product: LanesArray
) -> None:
    """Multiply a step's factors into product[:12]."""
    t = plan.channel
    for image in range(4):
        one, x, y, z = 1.0 * (image == 0), 1.0 * (image == 1), 1.0 * (image == 2), 1.0 * (image == 3)
        for index in range(step.first, step.last):
            axis, at = plan.factors[index].axis, 12 * index + 3 * image
            if axis == CHANNEL:
                x, y, z = (
                    t[0, 0] * one + t[0, 1] * x + t[0, 2] * y + t[0, 3] * z,
                    t[1, 0] * one + t[1, 1] * x + t[1, 2] * y + t[1, 3] * z,
                    t[2, 0] * one + t[2, 1] * x + t[2, 2] * y + t[2, 3] * z,
                )
            else:
                cos, sin = factor_trig(plan, index, bound, trig)
                x, y, z = rotated(axis, cos, sin, x, y, z)
                trail[at], trail[at + 1], trail[at + 2] = x, y, z
        product[3 * image], product[3 * image + 1], product[3 * image + 2] = x, y, z


@part
def share(
    plan: Plan,
    step: Step,
    bound: LanesArray,
    trig: LanesArray,
    trail: LanesArray,
    by_product: LanesArray,
    by_angle: LanesArray,
    inputs: bool,
) -> None:
    """Empty the gradient in a step's product, by_product[:12], into that of the wanted angles."""
    t, first = plan.channel, step.first + 0
    while not inputs and (plan.factors[first].axis == CHANNEL or plan.factors[first].angle < plan.bound):
        first += 1
    for image in range(4):
        x, y, z = by_product[3 * image], by_product[3 * image + 1], by_product[3 * image + 2]
        by_product[3 * image] = by_product[3 * image + 1] = by_product[3 * image + 2] = 0.0
        for index in range(step.last - 1, first - 1, -1):
            axis, at = plan.factors[index].axis, 12 * index + 3 * image
            if axis == CHANNEL:
                x, y, z = (
                    t[0, 1] * x + t[1, 1] * y + t[2, 1] * z,
                    t[0, 2] * x + t[1, 2] * y + t[2, 2] * z,
                    t[0, 3] * x + t[1, 3] * y + t[2, 3] * z,
                )
            else:
                u, v, w = trail[at], trail[at + 1], trail[at + 2]
                by_angle[plan.factors[index].angle] += (
                    v * z - w * y if axis == X else w * x - u * z if axis == Y else u * y - v * x
                )
                cos, sin = factor_trig(plan, index, bound, trig)
                x, y, z = rotated(axis, cos, -1.0 * sin, x, y, z)
