"""Turns the tree of a stored detector into today's, with the same scores."""

from collections.abc import Callable
from typing import Any

from qexp.migration.stored import Stored


def upgraded_detector(tree: Any, version: int) -> Any:
    """The tree of `Stored` objects that today's format would hold for the same detector."""
    if version < 2:
        from qexp.migration.format_1 import to_format_2

        tree = _rewritten(tree, to_format_2)
    if version < 3:
        tree = _rewritten(tree, _to_format_3)
    return tree


def _to_format_3(part: Any) -> Any:
    match part:
        case Stored("KernelExpansion", fields):
            return _kernel_machine(**fields)
        case Stored("TableReader" | "LogReader" | "SeriesReader" as kind, fields):
            return _plan_reader(kind, dict(fields))
        case Stored("StoredOptions", fields):  # HDF5's numbers were taken as they are stored
            return Stored("StoredOptions", fields | {"raw": True})
    return part


def _rewritten(part: Any, step: Callable[[Any], Any]) -> Any:
    """Apply a step to each part, and then to what that holds, so that a parent sees its old children."""
    match part := step(part):
        case Stored(name, fields):
            return Stored(name, _rewritten(fields, step))
        case list():
            return [_rewritten(item, step) for item in part]
        case dict():
            return {key: _rewritten(item, step) for key, item in part.items()}
    return part


def _plan_reader(kind: str, plan: dict[str, Any]) -> Stored:
    """Format 2 had a reader for each kind of data, which held all that a plan does."""

    def taken(*names: str) -> dict[str, Any]:
        return {name: plan.pop(name) for name in names if name in plan}

    plan["inputs"] = plan.pop("columns")
    if kind == "SeriesReader":
        plan["series"] = Stored(
            "SeriesPlan", taken("channels", "normalise", "ragged", "any_length", "labels")
        )
    if kind == "LogReader":
        # It is not known whether a log of one machine had several rows for each time.
        fleet = plan["machine"] not in (None, "log file", "log folder")
        known = {"fleet": fleet, "shared_times": not fleet}
        plan["log"] = Stored("LogPlan", taken("past", "persistence", "tick", "interval") | known)
    return Stored("PlanReader", taken("options", "label_file") | {"plan": Stored("Plan", plan)})


def _kernel_machine(support: Any, coefficients: Any, intercepts: Any, bandwidth: float) -> Any:
    """A `qsvc` of format 1, which `qexp recalibrate` also wrote into format 2."""
    import numpy as np

    from qexp.learning.kernels import ZZ, FidelityKernel
    from qexp.learning.kernels.landmarks import Landmarks
    from qexp.learning.kernels.margins import Expansion
    from qexp.learning.kernels.svm import Machine
    from qexp.learning.kernels.views import View

    kernel = FidelityKernel(ZZ(bandwidth=bandwidth).embed(support, np.random.default_rng(0)))
    return Machine(Expansion(Landmarks(View(), kernel, support), coefficients, intercepts))
