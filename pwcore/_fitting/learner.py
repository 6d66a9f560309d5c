"""The user's base learner, checked once and then adapted to each pair."""

from collections.abc import Sequence
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.svm import SVC, NuSVC
from sklearn.utils import check_random_state, get_tags

from pwcore._evaluators.generic import final_step
from pwcore._evaluators.neighbors import fitting_neighbors
from pwcore._fitting.keyed import class_priors, class_weights, restater, settings
from pwcore._fitting.routing import FitArguments
from pwcore.inputs import as_numbers
from pwcore.pairs import BoolArray, FloatArray, IntArray
from pwcore.targets import ClassTarget, Target

#: A class of weight 0 keeps this much as evidence, so that logarithms stay finite.
MIN_CLASS_WEIGHT = 1e-9


def or_default(estimator: Any) -> Any:
    """Return the estimator, or the default: logistic regression with room to converge."""
    if estimator is not None:
        return estimator
    with config_context(enable_metadata_routing=True):
        return LogisticRegression(max_iter=1000).set_fit_request(sample_weight=True)


def seeded_copy(classifier: Any, role: str, random_state: Any) -> Any:
    """Check a classifier, and return a copy in which every unset ``random_state`` is set."""
    if isinstance(final_step(classifier), FrozenEstimator):
        raise ValueError(f"A FrozenEstimator cannot be {role}, which is fitted many times.")
    classifier = clone(classifier)
    if not is_classifier(classifier):
        name = type(final_step(classifier)).__name__
        raise ValueError(f"{role.capitalize()} must be a classifier, which {name} is not.")
    if random_state is not None:
        # One seed for all pairs, so that no result depends on a pair's position.
        seed = int(check_random_state(random_state).randint(2**31 - 1))
        unset = _named(classifier.get_params(), "random_state", type(None))
        classifier.set_params(**dict.fromkeys(unset, seed))
    return classifier


class Learner:
    """Fits copies of a classifier, each on the rows of a few labels coded 0, 1, ...."""

    def __init__(self, estimator: Any, arguments: FitArguments, target: Target) -> None:
        self.estimator = estimator
        self.arguments = arguments
        self.names = [*target.labels.tolist(), "the rest"]
        #: Whether X is a square matrix of kernel values or distances between rows.
        self.precomputed: bool = get_tags(estimator).input_tags.pairwise
        thresholds = (FixedThresholdClassifier, TunedThresholdClassifierCV)
        self.has_cut_off = isinstance(final_step(estimator), thresholds)
        self.parameters = estimator.get_params(deep=True)
        self.is_flat = not any("__" in name for name in self.parameters)
        self.neighbors = _named(self.parameters, "n_neighbors", Integral)
        self.balances = sum(
            name.endswith("class_weight") and isinstance(value, str)
            for name, value in settings(self.parameters)
        )
        #: Whether it tunes itself for a measure of the user's choice.
        self.has_scoring = any(_named(self.parameters, "scoring", object).values())
        self.restaters = {
            name: restate
            for name, value in self.parameters.items()
            if (restate := restater(name, value, target))
        }

    def stated_lean(self, target: ClassTarget) -> FloatArray:
        """Return the weight per class that the parameters ask for in so many words."""
        per_row = 1 / np.maximum(target.frequency, np.finfo(float).tiny ** 0.5)
        asked = [per_row] * self.balances
        for name, value in settings(self.parameters):
            if (weights := class_weights(name, value, target)) is not None:
                asked.append(weights)
            if (priors := class_priors(name, value, target)) is not None:
                asked.append(priors * per_row)
        if not asked:
            return np.ones(target.n_labels)
        # An ensemble's members may each have a setting, and then their mean counts.
        lean = np.mean([weights / weights[target.values].mean() for weights in asked], axis=0)
        return np.maximum(lean, MIN_CLASS_WEIGHT)

    def resolve_on_all_rows(self, X: Any) -> None:
        """Settle what all pairs must share: an SVC's ``gamma="scale"``, or the categories."""
        model = self.estimator
        if isinstance(model, CategoricalNB) and model.min_categories is None:
            model.min_categories = as_numbers(X).max(axis=0).astype(int) + 1
        is_svm = isinstance(model, SVC | NuSVC)
        if is_svm and model.gamma == "scale" and not (self.precomputed or callable(model.kernel)):
            X = as_numbers(X).astype(float, copy=False)
            variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
            model.gamma = float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0

    def fit_pair(
        self,
        X: Any,
        first_wins: BoolArray,
        labels: tuple[int, int],
        sign: int,
        arguments: dict[str, Any],
        **changes: Any,
    ) -> Any:
        """Return a fitted copy, whose code 1 is the first label if `sign` is 1, else the second."""
        codes = (first_wins == (sign > 0)).astype(np.intp)
        return self.fit(X, codes, labels[::-sign], arguments, **changes)

    def fit(
        self,
        X: Any,
        codes: IntArray,
        labels: Sequence[int],
        arguments: dict[str, Any],
        **changes: Any,
    ) -> Any:
        """Return a fitted copy, for which code c stands for ``labels[c]``."""
        changes |= {name: restate(labels) for name, restate in self.restaters.items()}
        for name, k in self.neighbors.items():
            changes[name] = int(fitting_neighbors(k, len(codes)))
        if self.is_flat and not self.restaters:
            # clone and set_params would take a third of a small model's time
            model = deepcopy(self.estimator)
            for name, value in changes.items():
                setattr(model, name, value)
        else:
            model = clone(self.estimator).set_params(**changes)
        try:
            model.fit(X, codes, **arguments)
        except Exception as error:
            error.add_note(
                f"This arose in the model for labels {[self.names[label] for label in labels]}, "
                f"which it knows as 0, 1, ... and which have {np.bincount(codes).tolist()} rows."
            )
            raise
        return model


def _named(parameters: dict[str, Any], key: str, kind: Any) -> dict[str, Any]:
    """Return the parameters called `key`, at any depth, whose values are of the given kind."""
    return {
        name: value
        for name, value in parameters.items()
        if name.rpartition("__")[2] == key and isinstance(value, kind)
    }
