"""A run's settings with their own types: from its job or, for a run that has none, from its parameters."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from qexp.job import Job

_ABSENT = object()


def setting(job: Job | None, params: Mapping[str, str], key: str) -> Any:
    """The value of a dotted key, or the name chosen in a group. It is None if there is no such setting.

    Example:
        >>> setting(None, {"model.layers": "2"}, "model.layers"), setting(None, {"model": "qnn"}, "model")
        (2, 'qnn')
    """
    if job is not None and key in job.choices:
        return job.choices[key]
    node: Any = _ABSENT if job is None else job
    for name in key.split("."):
        if isinstance(node, BaseModel):
            node = getattr(node, name, _ABSENT)
        else:
            node = node.get(name, _ABSENT) if isinstance(node, dict) else _ABSENT
    # A section stands in the job where the parameters name a choice, as with `training.engine`.
    if node is _ABSENT or node is None or isinstance(node, dict):
        return typed(params[key]) if key in params else None
    return node


def typed(text: str) -> Any:
    """The value that a parameter spells."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def order(value: Any) -> tuple:
    """A sort key that puts numbers first and in order, and then `none` before other words."""
    if isinstance(value, int | float):
        return 0, value, ""
    return 1, value != "none", str(value)


def identity(job: Job | None) -> str:
    """Equal for two jobs that differ only in their seed, or in leaving the protocol to the data."""
    if job is None:
        return ""
    return job.model_dump_json(exclude={"seed": True, "choices": True, "protocol": {"_target_"}})
