"""Brings a `Dataset` that a user's own code made into the form that the rest of qexp relies on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qexp.arrays import Ints
from qexp.data.dataset import Dataset
from qexp.errors import require
from qexp.wording import plural

_BY_ROW = ("signals", "y", "groups", "time", "recording", "ages")


def conformed(data: Dataset) -> Dataset:
    """The data with NumPy arrays for its rows' values, categories for text, and codes for its groups.

    Raises:
        UserError: A field does not fit the others, or its meaning would have to be guessed.

    Example:
        >>> conformed(Dataset(X=pd.DataFrame({"rpm": [900, 20]}), y=pd.Series([False, True]))).y
        array([0, 1])
    """
    require(
        isinstance(data.X, pd.DataFrame),
        f"Dataset.X is of the type {type(data.X).__name__}: give a pandas DataFrame, as in pd.DataFrame(X).",
    )
    changes: dict[str, Any] = {}
    for name in _BY_ROW:
        if (values := getattr(data, name)) is not None:
            changes[name] = np.asarray(values)
            require(
                changes[name].shape[:1] == (len(data),),
                f"Dataset.{name} has the shape {changes[name].shape}, but X has {len(data):,} "
                f"{plural(len(data), 'row')}: give it one entry for each.",
            )
    if "y" in changes:
        changes["y"] = _class_indices(changes["y"], len(data.classes))
    if "groups" in changes and changes["groups"].dtype.kind not in "iu":
        changes["groups"] = pd.factorize(changes["groups"], use_na_sentinel=False)[0]
    if text := list(data.X.select_dtypes(["object", "string"])):
        changes["X"] = data.X.astype(dict.fromkeys(text, "category"))
    return replace(data, **changes)


def _class_indices(labels: np.ndarray, classes: int) -> Ints:
    require(labels.ndim == 1, f"Dataset.y has the shape {labels.shape}: give one label for each row.")
    strange = labels[~np.isin(labels, np.arange(classes))]
    require(
        not len(strange),
        f"Dataset.y holds {strange[:1].tolist()}, but a label is a position from 0 to {classes - 1} in "
        "Dataset.classes. List every class there, the normal one first.",
    )
    return labels.astype(int, copy=False)
