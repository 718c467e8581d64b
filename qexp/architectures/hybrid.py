"""A circuit between two trainable classical maps, and the chain rule through all three."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from qexp.architectures.base import Bound, Context
from qexp.architectures.blueprint import Blueprint
from qexp.arrays import Floats
from qexp.circuits.readouts import Pullback

ToBoth = Callable[[Floats], tuple[Floats, Floats]]
"""From the cotangent of a map's outputs to the gradients in its values and in its weights."""


class Hybrid(Blueprint):
    """A `Blueprint` with a trainable map `after` its read-out, and perhaps one `before` its angles.

    Its weight vector holds the circuit's weights, then those of `before`, then those of `after`.
    """

    @property
    def sizes(self) -> tuple[int, int]:
        """How many weights `before` and `after` have."""
        raise NotImplementedError

    def before(self, context: Context) -> Callable[[Floats, Floats], tuple[Floats, Pullback]] | None:
        """The map from encoded rows and its weights to (circuits, inputs) angles, with its pullback."""
        return None

    def after(self, values: Floats, weights: Floats) -> tuple[Floats, ToBoth]:
        """The outputs that the loss sees, from the read-out's (rows, values)."""
        raise NotImplementedError

    def class_scores(self, values: Floats, weights: Floats) -> Floats:
        """(rows, classes) scores from 0 to 1; by default the outputs of `after`."""
        return self.after(values, weights)[0]

    def as_classifier(self, classes: int) -> Self:
        return self

    def circuit_counts(self) -> tuple[int, int]:
        counts = self._counts()
        return counts.forward, counts.gradient_with_inputs if self.sizes[0] else counts.gradient

    def resources(self) -> dict[str, int]:
        return super().resources() | {"classical_parameters": sum(self.sizes)}

    def compile(self, context: Context) -> Callable[[Floats], Bound]:
        before = self.before(context)
        bind_values = self._values(context) if before is None else self._behind(before, context)
        cut = len(self.weights) + self.sizes[0]

        def bind(encoded: Floats) -> Bound:
            inner = bind_values(encoded)

            def vjp(weights: Floats) -> tuple[Floats, Pullback]:
                values, to_inner = inner.vjp(weights[:cut])
                outputs, to_both = self.after(values, weights[cut:])

                def pullback(cotangent: Floats) -> Floats:
                    d_values, d_after = to_both(cotangent)
                    return np.concatenate([to_inner(d_values), d_after])

                return outputs, pullback

            return Bound(
                lambda weights: self.after(inner.outputs(weights[:cut]), weights[cut:])[0],
                vjp,
                lambda weights: self.class_scores(inner.outputs(weights[:cut]), weights[cut:]),
            )

        return bind

    def _values(self, context: Context) -> Callable[[Floats], Bound]:
        """What binds encoded rows, for the values that `after` takes."""
        return super().compile(context)

    def _behind(self, before: Callable, context: Context) -> Callable[[Floats], Bound]:
        """As `Blueprint.compile`, where the angles depend on weights and so are bound at each call."""
        program = self.program(context.engine)
        cut, copies = len(self.weights), self.feed.copies(len(context.centroids))

        def values(encoded: Floats, weights: Floats) -> Floats:
            batch = program.bind(before(encoded, weights[cut:])[0])
            return self.readout.read(batch, weights[:cut], copies)

        def vjp(encoded: Floats, weights: Floats) -> tuple[Floats, Pullback]:
            angles, to_before = before(encoded, weights[cut:])
            found, to_circuit = self.readout.read_vjp_with_inputs(program.bind(angles), weights[:cut], copies)

            def pullback(cotangent: Floats) -> Floats:
                d_gates, d_angles = to_circuit(cotangent)
                return np.concatenate([d_gates, to_before(d_angles)])

            return found, pullback

        return lambda encoded: Bound(
            partial(values, encoded), partial(vjp, encoded), partial(values, encoded)
        )
