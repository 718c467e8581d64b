"""Seeds derive from (seed, fold, purpose), so all models share their splits and synthetic rows."""

from zlib import crc32

import numpy as np


def derive(seed: int, purpose: str, *place: int) -> int:
    """A seed for one purpose at one place, such as a repeat and a fold, unrelated to any other."""
    return int(np.random.SeedSequence([seed, crc32(purpose.encode()), *place]).generate_state(1)[0])
