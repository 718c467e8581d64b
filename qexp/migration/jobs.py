"""The jobs of runs that earlier releases stored, in today's settings."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from qexp.job import Settings

# The modules that a format 2 job names in a `_target_`, and where their classes are now.
_MOVED = {
    "qexp.evaluation.each_log": "qexp.evaluation.splitting.each_log",
    "qexp.evaluation.protocols": "qexp.evaluation.splitting.protocols",
    "qexp.evaluation.thresholds": "qexp.detector.thresholds",
}
# Settings that format 1 did not have, with the values that give its method.
_METHOD_OF_FORMAT_1 = {
    "preprocessing.wild_cells": "keep",
    "preprocessing.residual": False,
    "threshold.fail_safe": False,
}


def current_job(job: Settings, *, two_classes: bool) -> Settings:
    """A stored job in the settings that do today what it did then.

    Args:
        job: The content of a `job.json`.
        two_classes: Whether its model was a classifier of two classes.
    """
    renamed = _renamed(job)
    if renamed == job:  # every format 2 job names a protocol and a threshold, and both have moved
        return job
    return _with_earlier_defaults(renamed, two_classes)


def _renamed(node: Any) -> Any:
    if isinstance(node, list):
        return [_renamed(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _renamed(value) for key, value in node.items()}
    module, _, name = str(node.get("_target_")).rpartition(".")
    return node | {"_target_": f"{_MOVED[module]}.{name}"} if module in _MOVED else node


def _with_earlier_defaults(job: Settings, two_classes: bool) -> Settings:
    """What the defaults meant up to format 2."""
    job["preprocessing"] |= {"series": "plain", "over_time": False}
    if two_classes and job["threshold"].get("method") == "auto":
        job["threshold"]["method"] = "best_f1"
    return job


def choices_of_format_1(params: Mapping[str, str], groups: list[str]) -> list[str]:
    """The GROUP=CHOICE words of a format 1 run, which stored its parameters and no job."""
    # `none` also stood for a group that the model did not use, and encoding=none had no other meaning.
    words = [f"{group}={params[group]}" for group in groups if group in params]
    return [word for word in words if word != "encoding=none"]


def job_of_format_1(
    params: Mapping[str, str], defaults: Settings, *, two_classes: bool
) -> tuple[Settings, list[str]]:
    """A format 1 run's settings, and its parameters that no longer exist.

    Args:
        defaults: What today's files give for the run's choices.
        two_classes: Whether its model was a classifier of two classes.
    """
    settings, gone = deepcopy(defaults), []
    if not settings["model"]["_target_"].startswith("qexp."):  # what the run did not give, its library chose
        settings["model"] = {"_target_": settings["model"]["_target_"]}
    given = {key: text for key, text in params.items() if not isinstance(defaults.get(key), dict)}
    earlier = {key: json.dumps(value) for key, value in _METHOD_OF_FORMAT_1.items()}
    for key, text in (earlier | given).items():
        *parents, name = key.split(".")
        section = settings
        for parent in parents:
            if not isinstance(section.get(parent), dict) or "choose" in section[parent]:
                section[parent] = {}
            section = section[parent]
        # A class that is not qexp's may have been given arguments that its file lacks.
        if name in section or (parents and not section.get("_target_", "").startswith("qexp.")):
            section[name] = _value(key, text, section.get(name))
        elif key in given:
            gone.append(f"{key}={text}")
    return _with_earlier_defaults(settings, two_classes), gone


def _value(key: str, text: str, default: Any) -> Any:
    """A parameter was stored as JSON unless it was text, and a label such as `1` was text."""
    is_text = key.startswith("dataset.") and isinstance(default, str | None)
    if is_text and text != "null" and not text.startswith("["):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return text
