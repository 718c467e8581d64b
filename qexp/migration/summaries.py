"""Turns a stored `summary.json` into today's."""

from typing import Any

from qexp.migration import FORMAT

# In format 1 these references saw the model's components. Their names now mean "on all inputs".
_RENAMED_IN_FORMAT_2 = {"logistic": "logistic_reduced", "mahalanobis": "mahalanobis_reduced"}


def upgraded_summary(stored: Any) -> Any:
    """The fields of a summary in today's format. Anything but an earlier summary is returned as it is."""
    if not isinstance(stored, dict) or stored.get("format") not in range(1, FORMAT):
        return stored
    summary = stored | {"format": FORMAT}
    if stored["format"] < 2 and isinstance(references := stored.get("references"), dict):
        summary["references"] = {
            _RENAMED_IN_FORMAT_2.get(name, name): card for name, card in references.items()
        }
    return summary
