"""Linear pair models trained together: the learner's own objective, without a fit per pair.

A run that cannot be solved this way goes through the learner itself.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import LinearSVC

from pwcore._evaluators.kernels import centre_of
from pwcore._evaluators.linear import LinearEvaluator, LinearModels
from pwcore._fitting.design import Design
from pwcore._fitting.learner import Learner
from pwcore._fitting.linear_trainer import LinearTrainer, without_empty_columns
from pwcore._fitting.newton import Loss, logistic_loss, minimise, squared_hinge_loss, squared_loss
from pwcore._fitting.trainers import Run, is_positive
from pwcore.inputs import as_dense
from pwcore.pairs import FloatArray, IntArray
from pwcore.targets import ClassTarget, Target

#: The solvers that leave the intercept unpenalised.
LOGISTIC_SOLVERS = (
    *("auto", "lbfgs", "sag", "saga"),
    *("newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"),
)
RIDGE_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg")
#: A learner with a looser tolerance than scikit-learn's means to stop early.
DEFAULT_TOLERANCE = 1e-4
#: The most that the last step may gain, in multiples of the learner's tolerance. That leaves the
#: weights far closer to the optimum than the learner's own solver does. A fold needs less.
FINAL_GAIN = 1
FOLD_GAIN = 300
#: On wide, dense X a step may promise far less than is left, so both shrink by this factor.
DENSE_GAIN = 0.01
MIN_GAIN = 1e-13
#: Each pair's Hessian is built on dense X of up to this many features.
MAX_EXACT_FEATURES = 40
#: The most numbers in one array: of a run's cells, and of anything else.
MAX_RUN_CELLS = 2**22
MAX_NUMBERS = 2**24
#: Work on fewer cells times features than this is not worth a second thread.
MIN_SHARED_WORK = 2**21


@dataclass
class JointTrainer(LinearTrainer):
    """`LogisticRegression` with an L2 penalty, `RidgeClassifier`, and `LinearSVC` on classes."""

    def __post_init__(self) -> None:
        model = self.learner.estimator
        X, self.columns = without_empty_columns(self.X.astype(float, copy=False))
        if is_narrow := X.shape[1] <= MAX_EXACT_FEATURES:
            X = as_dense(X)
        constant = np.full((X.shape[0], 1), float(model.fit_intercept))
        # Features far from the origin would be nearly collinear with the intercept.
        self.frees_intercept = model.fit_intercept and not isinstance(model, LinearSVC)
        movable = self.frees_intercept and not sparse.issparse(X)
        self.centre = centre_of(X) if movable else np.zeros(X.shape[1])
        if sparse.issparse(X):
            self.data = sparse.hstack([X, sparse.csr_array(constant)], format="csr")
        else:
            self.data = np.hstack([X - self.centre, constant])
        n_rows, width = self.data.shape
        self.exact = is_narrow and n_rows * width**2 <= 4 * MAX_NUMBERS
        n_cells = max(int(np.sum(self.target.win_counts(self.pairs))), 1)
        n_runs = 1 + max(
            n_cells // MAX_RUN_CELLS,
            len(self.pairs) * width ** (1 + self.exact) // MAX_NUMBERS,
            n_cells * self.data.size / n_rows > MIN_SHARED_WORK,
        )
        self.run_size = -(-len(self.pairs) // n_runs)

    @staticmethod
    def reproduces(learner: Learner, target: Target) -> bool:
        model = learner.estimator
        if type(model) is LogisticRegression:
            is_covered = (
                model.solver in LOGISTIC_SOLVERS
                and getattr(model, "penalty", "l2") in ("l2", "deprecated")
                and not model.l1_ratio
                and model.dual in (False, "deprecated")
                and is_positive(_logistic_penalty(model))
                and _iterates_enough(model)
            )
        elif type(model) is RidgeClassifier:
            is_covered = (
                model.solver in RIDGE_SOLVERS
                and is_positive(model.alpha)
                and model.max_iter is None
                and not model.positive
            )
        elif type(model) is LinearSVC:
            is_covered = (
                isinstance(target, ClassTarget)
                and (model.penalty, model.loss) == ("l2", "squared_hinge")
                and model.intercept_scaling == 1
                and model.class_weight is None
                and is_positive(model.C)
                and _iterates_enough(model)
            )
        else:
            return False
        # The learners differ on whether "balanced" counts rows or their weights.
        balances_rows = model.class_weight == "balanced" and not learner.arguments.weight_names
        return (
            is_covered
            and LinearTrainer.reproduces(learner, target)
            and not learner.arguments.per_row
            and isinstance(model.fit_intercept, bool)
            and is_positive(model.tol)
            and model.tol <= DEFAULT_TOLERANCE
            and (isinstance(model.class_weight, dict | None) or balances_rows)
        )

    def _train(self, run: Run) -> LinearModels | None:
        model = self.learner.estimator
        weight = (
            self.target.weight if self.learner.arguments.weight_names else np.ones(len(self.target))
        )
        unit = weight.mean()  # the tolerance is in units of an average row's loss
        design = Design(self.data, self.target, self.pairs[run.pairs], weight / unit)
        if model.class_weight == "balanced":
            design.balance()
        elif model.class_weight is not None:
            for block in design.blocks:
                block.weight = (
                    block.weight * self.learner.restaters["class_weight"]([block.label])[0]
                )
        loss, ridge = _objective(model)
        penalty = np.full(len(design.columns), ridge / unit)
        if self.frees_intercept:
            penalty[design.intercepts] = 0
        gain = model.tol * (FINAL_GAIN if self.final is None else FOLD_GAIN)
        gain = max(gain if self.exact or self.is_sparse else gain * DENSE_GAIN, MIN_GAIN)
        with np.errstate(all="ignore"):
            weights = minimise(
                design, loss, penalty, self._start(design, run.pairs), gain, self.exact
            )
        return super()._train(run) if weights is None else self._models(design, run.pairs, weights)

    def _start(self, design: Design, pairs: IntArray) -> FloatArray:
        """Start a fold from the models of all rows."""
        if not isinstance(self.final, LinearEvaluator):
            return np.zeros(len(design.columns))
        start = self.final.weights_at(
            design.each(pairs), np.append(self.columns, 0)[design.columns]
        )
        start[design.intercepts] = self.final.bias[pairs] + self._at_centre(design, start)
        return start

    def _at_centre(self, design: Design, weights: FloatArray) -> FloatArray:
        return design.dot(weights, np.append(self.centre, 0)[design.columns])

    def _models(self, design: Design, pairs: IntArray, weights: FloatArray) -> LinearModels:
        bias = weights[design.intercepts] - self._at_centre(design, weights)
        if not self.is_sparse:
            return LinearModels(pairs, weights.reshape(len(pairs), -1)[:, :-1], bias)
        weights[design.intercepts] = 0
        columns = np.append(self.columns, 0)[design.columns]
        return LinearModels(pairs, self._sparse_weights(weights, columns, design.starts), bias)


@dataclass
class DiscriminantTrainer(LinearTrainer):
    """`LinearDiscriminantAnalysis` on classes, from each class's mean and scatter."""

    def __post_init__(self) -> None:
        assert isinstance(self.target, ClassTarget)
        n_labels = self.target.n_labels
        width = self.X.shape[1]
        self.run_size = max(1, MAX_RUN_CELLS // width**2)
        self.sizes = self.target.sizes
        self.means = np.zeros((n_labels, width))
        self.scatters = np.zeros((n_labels, width, width))
        for label in np.flatnonzero(self.sizes):
            rows = self.X[self.target.rows_of[label]].astype(float)
            # From its first row, a constant column deviates by exactly 0.
            offsets = rows - rows[0]
            self.means[label] = rows[0] + offsets.mean(axis=0)
            offsets -= offsets.mean(axis=0)
            self.scatters[label] = offsets.T @ offsets

    @staticmethod
    def reproduces(learner: Learner, target: Target) -> bool:
        model = learner.estimator
        return (
            type(model) is LinearDiscriminantAnalysis
            and isinstance(target, ClassTarget)
            and model.priors is None
            and learner.parameters == LinearDiscriminantAnalysis().get_params()
            and not learner.arguments.of(target)
        )

    @staticmethod
    def suits(learner: Learner, X: Any) -> bool:
        n_rows, width = X.shape
        n_labels = len(learner.names)
        # With more features than a pair has rows, the learner's own SVD is the smaller job.
        is_tall = width * n_labels <= 2 * n_rows
        return not sparse.issparse(X) and is_tall and n_labels * width**2 <= MAX_NUMBERS

    def _train(self, run: Run) -> LinearModels | None:
        first = self.pairs.first[run.pairs]
        second = self.pairs.second[run.pairs]
        n_rows = self.sizes[first] + self.sizes[second]
        if n_rows.min() <= 2:  # the learner refuses these
            return super()._train(run)
        covariance = self.scatters[first] + self.scatters[second]
        spread = np.sqrt(np.einsum("pff->pf", covariance) / n_rows[:, None])
        spread[spread == 0] = 1
        covariance /= spread[:, :, None] * spread[:, None, :]
        covariance /= n_rows[:, None, None]
        # Like the learner, leave out the directions in which the standardised rows hardly vary.
        variance, axes = np.linalg.eigh(covariance)
        variance[variance <= self.learner.estimator.tol**2] = np.inf
        gap = (self.means[first] - self.means[second]) / spread
        weights = np.einsum("pfa,pa->pf", axes, np.einsum("pfa,pf->pa", axes, gap) / variance)
        weights /= spread
        middle = (self.means[first] + self.means[second]) / 2
        bias = np.log(self.sizes[first] / self.sizes[second]) - np.vecdot(weights, middle)
        return LinearModels(run.pairs, weights, bias)


def _objective(model: Any) -> tuple[Loss, float]:
    """Return the loss that a learner minimises, and the ridge penalty that goes with it."""
    if isinstance(model, LogisticRegression):
        return logistic_loss, _logistic_penalty(model)
    if isinstance(model, LinearSVC):
        return squared_hinge_loss, 0.5 / model.C
    return squared_loss, model.alpha


def _logistic_penalty(model: LogisticRegression) -> Any:
    """Return ``alpha``, or 1 / ``C`` as before scikit-learn 1.10; None if the learner refuses."""
    if model.C == "deprecated":
        return model.alpha
    return 1 / model.C if is_positive(model.C) and getattr(model, "alpha", 1) == 1 else None


def _iterates_enough(model: Any) -> bool:
    """A learner with fewer iterations than scikit-learn gives it means to stop early."""
    return isinstance(model.max_iter, Integral) and model.max_iter >= type(model)().max_iter
