"""Linear pair models, fitted one by one and kept as weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Perceptron, RidgeClassifier, SGDClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import LinearSVC

from pwcore._evaluators.base import LOG_ODDS, MARGIN, Evaluator
from pwcore._evaluators.linear import LinearEvaluator, LinearModels, SparseLinearEvaluator
from pwcore._fitting.learner import Learner
from pwcore._fitting.trainers import Run, Trainer
from pwcore.pairs import FloatArray, IntArray
from pwcore.targets import Target

LINEAR_TYPES = (
    LinearDiscriminantAnalysis,
    LinearSVC,
    LogisticRegression,
    Perceptron,
    RidgeClassifier,
    SGDClassifier,
)
SCALERS = (MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler)
#: On sparse X, more weights than this (pairs × features) are kept sparse.
MAX_DENSE_WEIGHTS = 2**23
#: And past this many, which could take a gigabyte, in single precision.
MAX_DOUBLE_WEIGHTS = 2**27


@dataclass
class LinearTrainer(Trainer):
    """A linear classifier, perhaps after scalers, which fold into its weights."""

    @staticmethod
    def reproduces(learner: Learner, target: Target) -> bool:
        *scalers, model = _steps(learner.estimator)
        # With these two settings, a model's answer is more than the expit of one margin.
        return (
            type(model) in LINEAR_TYPES
            and getattr(model, "loss", None) != "modified_huber"
            and getattr(model, "multi_class", None) != "crammer_singer"
            and all(type(step) in SCALERS and not getattr(step, "clip", False) for step in scalers)
            and not learner.arguments.shared
        )

    def _features(self, rows: IntArray) -> Any:
        return without_empty_columns(self.X[rows])[0]

    def _train(self, run: Run) -> LinearModels | None:
        pairs = []
        weights = []
        biases = []
        columns = []
        for contest, model in self._fit_each(run):
            weight, bias = _in_raw_features(model)
            pairs.append(contest.pair)
            weights.append(contest.sign * weight)
            biases.append(contest.sign * bias)
            if self.is_sparse:
                columns.append(without_empty_columns(self.X[contest.rows])[1])
        if not pairs:
            return None
        if not self.is_sparse:
            return LinearModels(np.array(pairs), np.array(weights), np.array(biases))
        starts = np.cumsum([0, *map(len, weights)])
        matrix = self._sparse_weights(np.concatenate(weights), np.concatenate(columns), starts)
        return LinearModels(np.array(pairs), matrix, np.array(biases))

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    def _sparse_weights(self, weights: FloatArray, columns: IntArray, starts: IntArray) -> Any:
        n_features = self.X.shape[1]
        dtype = np.float32 if n_features * len(self.pairs) > MAX_DOUBLE_WEIGHTS else np.float64
        entries = (weights.astype(dtype), columns.astype(np.int32), starts.astype(np.int32))
        matrix = sparse.csr_array(entries, shape=(len(starts) - 1, n_features))
        matrix.eliminate_zeros()
        return matrix

    def pack(self, models: list[Any]) -> Evaluator:
        models[:] = [run for run in models if run is not None]
        shape = (len(self.pairs), self.X.shape[1])
        kind = LOG_ODDS if hasattr(self.learner.estimator, "predict_proba") else MARGIN
        if self.is_sparse and models and shape[0] * shape[1] > MAX_DENSE_WEIGHTS:
            return SparseLinearEvaluator(models, shape, kind)
        return LinearEvaluator(models, shape, kind)


def without_empty_columns(X: Any) -> tuple[Any, Any]:
    """Drop a CSR matrix's empty columns: their weights stay 0, and solvers pay for each."""
    if not sparse.issparse(X):
        return X, np.arange(X.shape[1])
    used = np.zeros(X.shape[1], dtype=bool)
    used[X.indices] = True
    used[-1] = True  # one column stays even if all are empty
    columns = np.flatnonzero(used)
    position = np.empty(X.shape[1], dtype=np.int32)
    position[columns] = np.arange(len(columns))
    entries = (X.data, position[X.indices], X.indptr.astype(np.int32))
    return sparse.csr_array(entries, shape=(X.shape[0], len(columns))), columns


def _steps(estimator: Any) -> list[Any]:
    return [step for _, step in estimator.steps] if type(estimator) is Pipeline else [estimator]


def _in_raw_features(fitted: Any) -> tuple[FloatArray, float]:
    """Return a fitted model's weights and bias, with its scalers undone from the last."""
    *scalers, model = _steps(fitted)
    weight = np.ravel(model.coef_).astype(float)
    bias = float(np.ravel(model.intercept_)[0])
    for scaler in reversed(scalers):
        if isinstance(scaler, MinMaxScaler):
            bias += weight @ scaler.min_
            weight = weight * scaler.scale_
            continue
        if scaler.scale_ is not None:
            weight = weight / scaler.scale_
        if getattr(scaler, "with_mean", False):
            bias -= weight @ scaler.mean_
        if getattr(scaler, "with_centering", False):
            bias -= weight @ scaler.center_
    return weight, bias
