"""The first layer: a probability for each label alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, softmax
from sklearn.base import clone

from pwcore._evaluators.generic import final_step
from pwcore._fitting.pair_models import PairModels, Training, fit_pairs
from pwcore._fitting.progress import Progress
from pwcore._fitting.routing import FitArguments
from pwcore._fitting.sigmoids import fit_sigmoids
from pwcore.aggregators.temperature import fit_temperature
from pwcore.alpha import sigmoid
from pwcore.held_out import Cells
from pwcore.pairs import BoolArray, FloatArray, IntArray, PairSet, row_chunks
from pwcore.targets import ClassTarget, LabelSetTarget, Target

#: The first layer answers for this many (row, label) cells at a time.
CHUNK_CELLS = 2**23
#: No probability is quite 0, so that ratios stay finite.
TINY = 1e-15


class OneVsRestTarget(Target):
    """Classes as label sets of one: the added last label stands for all the other classes."""

    def ranks_of(self, labels: IntArray | int) -> NDArray[Any]:
        ranks = 2 * np.not_equal.outer(labels, self.values).view(np.int8)
        ranks[np.equal(labels, self.n_labels - 1)] = 1
        return ranks

    def priority(self) -> FloatArray:
        return np.bincount(self.values, self.weight, self.n_labels).astype(float)

    def strata(self) -> IntArray:
        return self.values


def calibration_pairs(n_labels: int) -> PairSet:
    """Return the pair of each label with the calibration label, which follows the last."""
    return PairSet(n_labels + 1, np.arange(n_labels), np.full(n_labels, n_labels))


def truth_of(target: Target) -> BoolArray:
    """Return which labels each row has."""
    if isinstance(target, LabelSetTarget):
        return target.relevant
    return target.values[:, None] == np.arange(target.n_labels)


@dataclass
class FirstLayer:
    """A fitted classifier of the whole target, or the base learner's one-vs-rest models."""

    model: Any
    n_labels: int
    for_classes: bool
    #: The label behind each of the model's columns: a fold may lack some classes.
    labels: IntArray
    has_margins: bool
    #: Margins times the slope, plus the intercept, are log-odds.
    slope: Any = 1.0
    intercept: Any = 0.0

    def __call__(self, X: Any) -> FloatArray:
        """Return the probabilities, of shape (rows, labels)."""
        return self.probabilities(self.outputs(X))

    def chunks(self, n_rows: int) -> list[slice]:
        return row_chunks(n_rows, self.n_labels, CHUNK_CELLS)

    def outputs(self, X: Any) -> FloatArray:
        """Return the model's own probabilities, or its margins."""
        if isinstance(self.model, PairModels):
            scores = self.model.scores(X)
            return logit(scores.clip(TINY, 1 - TINY)) if self.has_margins else scores
        if not self.has_margins:
            answer = self._label_probabilities(self.model.predict_proba(X))
        elif (answer := self.model.decision_function(X)).ndim == 1 and self.for_classes:
            answer = np.column_stack([-answer, answer]) / 2
        answer = np.nan_to_num(np.asarray(answer, dtype=float).reshape(X.shape[0], -1))
        if answer.shape[1] != len(self.labels):
            raise ValueError(
                f"first_estimator must answer for each of {len(self.labels)} labels, but "
                f"{type(self.model).__name__} gives {answer.shape[1]} columns."
            )
        if len(self.labels) == self.n_labels:
            return answer
        outputs = np.full((len(answer), self.n_labels), answer.min() if self.has_margins else 0.0)
        outputs[:, self.labels] = answer
        return outputs

    def _label_probabilities(self, answer: Any) -> Any:
        """Forests and the like give a table per label, with a column per value that they saw."""
        if self.for_classes:
            return answer
        if isinstance(answer, list):
            return np.column_stack([p @ seen for p, seen in zip(answer, self.model.classes_)])
        return answer @ self.model.classes_ if self.n_labels == 1 else answer

    def probabilities(self, outputs: FloatArray) -> FloatArray:
        if self.has_margins:
            log_odds = outputs * self.slope + self.intercept
            return softmax(log_odds, axis=1) if self.for_classes else sigmoid(log_odds)
        if not self.for_classes:
            return outputs
        outputs = np.maximum(outputs, TINY)
        return outputs / outputs.sum(axis=1, keepdims=True)

    def calibrated(self, outputs: FloatArray, truth: BoolArray, weight: FloatArray) -> FirstLayer:
        """Scale margins by one temperature for classes, or by a sigmoid for each label of a set."""
        if not self.has_margins or not len(outputs):
            return self
        if self.for_classes:
            return replace(self, slope=1 / fit_temperature(outputs, truth.argmax(axis=1), weight))
        label = np.tile(np.arange(self.n_labels), len(outputs))
        cells = Cells(
            self.n_labels, label, outputs.ravel(), truth.ravel(), weight.repeat(self.n_labels)
        )
        slope, intercept = fit_sigmoids(cells, needs_base_rates=True)
        return replace(self, slope=slope, intercept=intercept)


@dataclass
class WholeTarget:
    """Fits the user's `first_estimator`."""

    estimator: Any
    arguments: FitArguments

    def __post_init__(self) -> None:
        if not any(
            hasattr(self.estimator, name) for name in ("predict_proba", "decision_function")
        ):
            raise ValueError("first_estimator needs predict_proba or decision_function.")
        if getattr(final_step(self.estimator), "decision_function_shape", None) == "ovo":
            raise ValueError(
                "first_estimator must answer per label: use decision_function_shape='ovr'."
            )

    def n_models(self, n_labels: int) -> int:
        return 1

    def fit(
        self, X: Any, target: Target, progress: Progress, final: FirstLayer | None
    ) -> FirstLayer:
        for_classes = isinstance(target, ClassTarget)
        n_labels = target.n_labels - (not for_classes)
        labels = np.unique(target.values) if for_classes else np.arange(n_labels)
        y = target.labels[target.values] if for_classes else truth_of(target).astype(int)
        model = clone(self.estimator)
        try:
            model.fit(X, y.ravel() if n_labels == 1 else y, **self.arguments.of(target))
        except Exception as error:
            error.add_note(
                "This arose in first_estimator, which gets the whole target. OneVsRestClassifier "
                "lets any classifier take label sets."
            )
            raise
        progress.advance(1, None)
        return FirstLayer(model, n_labels, for_classes, labels, not hasattr(model, "predict_proba"))


@dataclass
class OneVsRest:
    """Fits the base learner on each label against the rest, as Madjarov et al. (2010) do."""

    training: Training

    def n_models(self, n_labels: int) -> int:
        return n_labels

    def fit(
        self, X: Any, target: Target, progress: Progress, final: FirstLayer | None
    ) -> FirstLayer:
        if for_classes := isinstance(target, ClassTarget):
            target = one_vs_rest(target)
        pairs = calibration_pairs(target.n_labels - 1)
        models = fit_pairs(
            self.training, X, target, pairs, progress, final.model if final else None
        )
        return FirstLayer(models, len(pairs), for_classes, pairs.first, models.link.has_margins)


def one_vs_rest(target: Target) -> OneVsRestTarget:
    labels = np.arange(target.n_labels + 1)
    return OneVsRestTarget(labels, target.values, target.weight, target.groups, target.rows)
