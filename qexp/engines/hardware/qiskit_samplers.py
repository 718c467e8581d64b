"""Talks to Qiskit's `SamplerV2` primitives: finds one for a back end, seeds it, and reads its bits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from qiskit.primitives import BackendSamplerV2, BitArray, StatevectorSampler

from qexp.arrays import Floats
from qexp.engines import ibm


def sampler_for(backend: Any) -> Any:
    """A sampler on this back end. IBM's accept no other than their own."""
    return ibm.sampler_on(backend) if ibm.is_ibms(backend) else BackendSamplerV2(backend=backend)


def backend_of(sampler: Any) -> Any:
    """The back end that a sampler says it runs on, if any: a property in Qiskit, a method in IBM's."""
    backend = getattr(sampler, "backend", None)
    return backend() if callable(backend) else backend


def describe(sampler: Any, backend: Any) -> str:
    """Text that differs between samplers whose results must not be mixed, and not between processes."""
    options = re.sub(r"0x[0-9a-f]+", "", repr(getattr(sampler, "options", None)))
    return f"{type(sampler).__module__}.{type(sampler).__qualname__} {getattr(backend, 'name', '')} {options}"


def _seed_attributes(sampler: Any) -> list[tuple[Any, str]]:
    options = getattr(sampler, "options", None)
    places = [
        (sampler, "_seed"),
        (options, "seed_simulator"),
        (getattr(options, "simulator", None), "seed_simulator"),
    ]
    return [(owner, name) for owner, name in places if hasattr(owner, name)]


def own_seed(sampler: Any) -> int | None:
    """The fixed seed of one of Qiskit's, Aer's or IBM's samplers, if it has one."""
    seeds = (getattr(owner, name) for owner, name in _seed_attributes(sampler))
    return next((int(seed) for seed in seeds if isinstance(seed, int | np.integer)), None)


@contextmanager
def seeded(sampler: Any, seed: int | None) -> Iterator[None]:
    """Lend a sampler a seed for one call, since with a fixed one it repeats its draws on every call."""
    before = [
        (owner, name, getattr(owner, name)) for owner, name in _seed_attributes(sampler) if seed is not None
    ]
    for owner, name, _ in before:
        # Given a number, a StatevectorSampler even repeats its draws for every row.
        setattr(owner, name, np.random.default_rng(seed) if isinstance(sampler, StatevectorSampler) else seed)
    try:
        yield
    finally:
        for owner, name, value in before:
            setattr(owner, name, value)


def frequencies(bits: BitArray, circuits: int) -> Floats:
    """(circuits, 2**bits) frequencies of the sampled outcomes."""
    packed, outcomes = bits.array.reshape(circuits, bits.num_shots, -1), 2**bits.num_bits
    seen = (packed @ 256 ** np.arange(packed.shape[-1])[::-1]) % outcomes
    counts = np.bincount(
        (seen + outcomes * np.arange(circuits)[:, None]).ravel(), minlength=circuits * outcomes
    )
    return counts.reshape(circuits, outcomes) / bits.num_shots
