"""Reads a library's fitted estimator into a scorer of plain arrays, through its public attributes."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from qexp.arrays import Floats, Ints
from qexp.errors import require
from qexp.learning.classical_scorers import Constant, LocalOutlierFactor, Logistic, SupportVectors
from qexp.learning.scorers import Scorer
from qexp.learning.trees import LEAF, Trees


def as_arrays(estimator: Any, training_rows: Floats | None = None) -> Scorer | None:
    """A scorer that gives the estimator's scores, or None if it is not of a kind that we can read.

    Args:
        estimator: A fitted one. A subclass may score otherwise, so only the library's own classes are read.
        training_rows: (rows, inputs) that it was fitted on, which some estimators keep to themselves.
    """
    if not type(estimator).__module__.startswith(("sklearn.", "lightgbm.")):
        return None
    match type(estimator).__name__:
        case "LogisticRegression":
            return Logistic(estimator.coef_, estimator.intercept_)
        case "DummyClassifier" if estimator.strategy in ("constant", "prior", "most_frequent"):
            return Constant(estimator.predict_proba(np.zeros((1, 1)))[0].astype(float))
        case "RandomForestClassifier" | "ExtraTreesClassifier":
            return _forest(estimator.estimators_)
        case "DecisionTreeClassifier":
            return _forest([estimator])
        case "IsolationForest":
            return _isolation_forest(estimator)
        case "LGBMClassifier":
            return _boosted(estimator.booster_.dump_model())
        case "SVC" if estimator.kernel == "rbf" and training_rows is not None:
            return _support_vectors(estimator, training_rows)
        case "LocalOutlierFactor" if estimator.effective_metric_ == "euclidean" and training_rows is not None:
            return LocalOutlierFactor(training_rows, int(estimator.n_neighbors_))
    return None


class _Tree(NamedTuple):
    features: Ints
    thresholds: Floats
    children: Ints
    values: Floats


def _joined(trees: Iterable[_Tree], link: Literal["shares", "logits", "depth"], *, single: bool) -> Trees:
    features, thresholds, children, values = zip(*trees, strict=True)
    roots = np.cumsum([0, *map(len, features)])[:-1]
    return Trees(
        roots=roots,
        features=np.concatenate(features, dtype=np.int64),
        thresholds=np.concatenate(thresholds, dtype=float),
        children=np.concatenate([each + root for each, root in zip(children, roots, strict=True)]),
        values=np.concatenate(values),
        link=link,
        single_precision=single,
    )


def _tree(nodes: Any, values: Floats) -> _Tree:
    children = np.column_stack([nodes.children_left, nodes.children_right])
    return _Tree(np.where(children[:, 0] == LEAF, LEAF, nodes.feature), nodes.threshold, children, values)


def _forest(members: list[Any]) -> Trees:
    trees = [_tree(member.tree_, member.tree_.value[:, 0] / len(members)) for member in members]
    return _joined(trees, "shares", single=True)


def _isolation_forest(forest: Any) -> Trees:
    trees, whole = [], len(forest.estimators_) * _expected_depth(np.array(forest.max_samples_))
    for member, inputs in zip(forest.estimators_, forest.estimators_features_, strict=True):
        tree = _tree(member.tree_, _expected_depth(member.tree_.n_node_samples))
        depths = np.zeros(len(tree.features))
        for node in np.flatnonzero(tree.features != LEAF):
            depths[tree.children[node]] = depths[node] + 1
        features = tree.features
        if len(inputs) < forest.n_features_in_:
            features = np.where(features == LEAF, LEAF, inputs[features])
        trees.append(tree._replace(features=features, values=(depths + tree.values)[:, None] / whole))
    return _joined(trees, "depth", single=True)


def _expected_depth(rows: Ints) -> Floats:
    """Of an unsuccessful search in a binary tree of so many rows."""
    many = np.maximum(rows, 2)
    return np.where(rows <= 2, rows - 1, 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many)


def _boosted(model: dict[str, Any]) -> Trees | None:
    if model["objective"].split()[0] not in ("binary", "multiclass") or model["average_output"]:
        return None
    trees, outputs = [], model["num_tree_per_iteration"]
    for number, stored in enumerate(model["tree_info"]):
        nodes, children = [stored["tree_structure"]], []
        for node in nodes:  # it grows as it is read, breadth first
            require("leaf_coeff" not in node, "No detector was saved: linear trees cannot be stored.")
            children.append([len(nodes), len(nodes) + 1])
            if "split_feature" in node:
                nodes += [node["left_child"], node["right_child"]]
        values = np.zeros((len(nodes), outputs))
        values[:, number % outputs] = [node.get("leaf_value", 0) for node in nodes]
        features = np.array([node.get("split_feature", LEAF) for node in nodes])
        thresholds = np.array([node.get("threshold", 0) for node in nodes])
        trees.append(_Tree(features, thresholds, np.array(children), values))
    return _joined(trees, "logits", single=False)


def _support_vectors(machine: Any, training_rows: Floats) -> SupportVectors | None:
    if hasattr(machine, "predict_proba") or machine.decision_function_shape != "ovr":
        return None
    inputs, classes = training_rows.shape[1], len(machine.classes_)
    gamma = {"scale": 1 / (inputs * training_rows.var()), "auto": 1 / inputs}.get(
        machine.gamma, machine.gamma
    )
    owners, pairs = np.repeat(np.arange(classes), machine.n_support_), []
    for first, second in combinations(range(classes), 2):
        ours, theirs = machine.dual_coef_[second - 1], machine.dual_coef_[first]
        pairs.append(np.where(owners == first, ours, 0) + np.where(owners == second, theirs, 0))
    sign = -1 if classes == 2 else 1  # scikit-learn flips these attributes for two classes
    coefficients, intercepts = sign * np.column_stack(pairs), sign * machine.intercept_
    return SupportVectors(machine.support_vectors_, coefficients, intercepts, float(gamma))
