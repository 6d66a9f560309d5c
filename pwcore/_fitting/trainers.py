"""A trainer fits runs of pairs, and packs them into an evaluator. Here are the plain ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.neighbors import KNeighborsClassifier

from pwcore._evaluators.base import Evaluator
from pwcore._evaluators.generic import GenericEvaluator, PairModel, fill_graph
from pwcore._evaluators.neighbors import METRICS, NeighborsEvaluator
from pwcore._fitting.learner import Learner
from pwcore.inputs import as_numbers, as_rows, select
from pwcore.pairs import IntArray, PairSet
from pwcore.targets import ClassTarget, Target

#: What a learner raises if it has too few rows.
FIT_ERRORS = (ValueError, ArithmeticError, LookupError, RuntimeError)


@dataclass
class Contest:
    """One pair's two-class problem."""

    pair: int
    rows: IntArray
    #: 1 if code 1 is the pair's first label, else −1.
    sign: int


@dataclass
class Run:
    """Some ascending pairs, and what became of them."""

    pairs: IntArray
    models: Any = None
    failures: dict[int, Exception] = field(default_factory=dict)


@dataclass
class Trainer(ABC):
    """Trains the pairs of one target, whose rows are those of X."""

    learner: Learner
    X: Any
    target: Target
    pairs: PairSet
    #: In a fold, a pair that cannot be fitted is no error, and the models of all rows may be known.
    in_fold: bool
    final: Evaluator | None

    #: How many pairs are trained in one step, if that is done without the GIL.
    run_size: int | None = field(default=None, init=False)

    @staticmethod
    @abstractmethod
    def reproduces(learner: Learner, target: Target) -> bool:
        """Say whether the evaluator would give the outputs of the plain fitted models."""

    @staticmethod
    def suits(learner: Learner, X: Any) -> bool:
        """Say whether that still holds on this checked X."""
        return True

    @staticmethod
    def check_input(learner: Learner, X: Any) -> Any:
        """Return X in the form that the trainer and its evaluator take."""
        return as_numbers(X)

    def train(self, pairs: IntArray) -> Run:
        """Train a run of pairs, on each of which both labels win somewhere."""
        run = Run(pairs)
        run.models = self._train(run)
        return run

    @abstractmethod
    def _train(self, run: Run) -> Any:
        """Return the run's models, in whatever form `pack` takes."""

    @abstractmethod
    def pack(self, models: list[Any]) -> Evaluator:
        """Join the models of all runs."""

    def _features(self, rows: IntArray) -> Any:
        """Return what a pair's model is fitted on."""
        return select(self.X, rows, rows, self.learner.precomputed)

    def _fit_each(self, run: Run, **changes: Any) -> Iterator[tuple[Contest, Any]]:
        """Fit one copy of the learner per pair."""
        pairs = self.pairs[run.pairs]
        sign = 1 if self.target.first_is_positive else -1
        # A packed trainer has checked X, and one copy of the learner checks its parameters.
        is_packed = not isinstance(self, GenericTrainer)
        shortcuts = {"assume_finite": True} if is_packed else {}
        for pair, first, second in zip(
            *(a.tolist() for a in (run.pairs, pairs.first, pairs.second))
        ):
            rows, first_wins = self.target.contest(first, second)
            arguments = self.learner.arguments.of(self.target, rows)
            try:
                with config_context(**shortcuts):
                    model = self.learner.fit_pair(
                        self._features(rows),
                        first_wins,
                        (first, second),
                        sign,
                        arguments,
                        **changes,
                    )
            except FIT_ERRORS as error:
                if not self.in_fold:
                    raise
                run.failures[pair] = error.with_traceback(None)
                continue
            if is_packed:
                shortcuts["skip_parameter_validation"] = True
            yield Contest(pair, rows, sign), model


class GenericTrainer(Trainer):
    """Any classifier: the models are kept as they are."""

    @staticmethod
    def reproduces(learner: Learner, target: Target) -> bool:
        return True

    @staticmethod
    def check_input(learner: Learner, X: Any) -> Any:
        if learner.precomputed:
            return as_numbers(X)
        model = learner.estimator
        takes_anything = not learner.is_flat or callable(getattr(model, "kernel", None))
        return as_rows(X, needs_table=not takes_anything)

    def _features(self, rows: IntArray) -> Any:
        return generic_features(self.learner, self.X, rows)

    def _train(self, run: Run) -> dict[int, PairModel]:
        precomputed = self.learner.precomputed
        return {
            contest.pair: PairModel(model, contest.sign, contest.rows if precomputed else None)
            for contest, model in self._fit_each(run)
        }

    def pack(self, models: list[Any]) -> Evaluator:
        joined = {pair: model for run in models for pair, model in run.items()}
        return GenericEvaluator([joined.get(pair) for pair in range(len(self.pairs))])


@dataclass
class NeighborsTrainer(Trainer):
    """Nearest neighbours among classes: there is nothing to train for a pair."""

    def __post_init__(self) -> None:
        self.run_size = len(self.pairs)

    @staticmethod
    def reproduces(learner: Learner, target: Target) -> bool:
        knn = learner.estimator
        return (
            type(knn) is KNeighborsClassifier
            and isinstance(target, ClassTarget)
            and knn.weights in ("uniform", "distance")
            and knn.metric in (*METRICS, "cosine", "precomputed")
            and bool(learner.neighbors)
            and knn.n_neighbors > 0
            and not learner.arguments.of(target)
        )

    def _train(self, run: Run) -> None:
        return None

    def pack(self, models: list[Any]) -> Evaluator:
        assert isinstance(self.target, ClassTarget)
        return NeighborsEvaluator(self.learner.estimator, self.X, self.target, self.pairs)


def generic_features(learner: Learner, X: Any, rows: IntArray) -> Any:
    """Return what a plain copy of the learner is fitted on."""
    features = select(X, rows, rows, learner.precomputed)
    return fill_graph(features) if learner.precomputed else features


def is_positive(value: Any) -> bool:
    """Say whether a parameter is a finite number above 0."""
    return isinstance(value, Real) and 0 < float(value) < np.inf
