"""The colours and words that all figures and tables share."""

import re

from qexp.evaluation.scores.metrics import METRICS

INK, MUTED, GRID, LEAK = "#1c2430", "#66707e", "#e3e7ec", "#a34a00"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and a violet.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5b3f9e", "#333333")

HEADINGS = {name: metric.label[0].upper() + metric.label[1:] for name, metric in METRICS.items()}
"""Each metric's label as it heads a column or an axis."""

NOISE_PLACES = {"readout": "before read-out", "gate": "after every gate"}
LEAK_WARNING = "Leaking protocol: test rows influenced the fit"
READOUT_NOTE = "At read-out the phase channels do nothing, and bit flip equals bit-phase flip."


def one_line(text: str, limit: int = 400) -> str:
    """The text without control characters, its middle cut out if it is longer than `limit`."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+", " ", text)
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"
