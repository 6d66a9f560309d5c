"""A control experiment: does a learner favour a label because it was asked to, or for its rows?

Nearest neighbours favour a tight class, for instance, and calibration should undo that. A lean
toward the rarer label, or toward "class 1", ends once the two are equally common and change sides.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pwcore._evaluators.base import MARGIN
from pwcore._evaluators.generic import PairModel, fill_graph
from pwcore._fitting.folds import Fold
from pwcore._fitting.learner import Learner
from pwcore._fitting.trainers import FIT_ERRORS
from pwcore.inputs import select
from pwcore.pairs import FloatArray, IntArray
from pwcore.targets import Target

#: The control trains and tests on at most this many rows of each label in a fold.
MAX_ROWS = 500


@dataclass
class Control:
    """Fits one pair again in each fold, with nothing left that a lean could be asked for by."""

    learner: Learner
    X: Any
    folds: list[Fold]

    def errors(self, first: int, second: int) -> FloatArray:
        """Return the total error toward the first label, and that toward the second."""
        totals = np.zeros(2)
        for fold in self.folds:
            train, first_wins = _evenly(fold.train, first, second)
            test, first_should = _evenly(fold.test, first, second)
            if not (len(train) and len(test)):
                continue
            try:
                model = self._fit_swapped(train, first_wins, first, second)
                score = model.output(
                    select(self.X, test.rows, train.rows, self.learner.precomputed)
                )
            except FIT_ERRORS:
                continue
            if model.kind == MARGIN:
                score = (1 + np.sign(score)) / 2
            weight = np.bincount(first_wins, train.weight)  # as the learner saw the two labels
            totals += (
                np.bincount(first_should, np.abs(first_should - score)) * weight / weight.mean()
            )
        return totals

    def _fit_swapped(self, train: Target, first_wins: Any, first: int, second: int) -> PairModel:
        usual = 1 if train.first_is_positive else -1
        codes = (first_wins != (usual > 0)).astype(np.intp)
        X = select(self.X, train.rows, train.rows, self.learner.precomputed)
        columns = np.arange(len(train)) if self.learner.precomputed else None
        X = X if columns is None else fill_graph(X)
        # The labels keep their usual order, so a parameter that names one goes to the other.
        labels = (second, first)[::usual]
        model = self.learner.fit(X, codes, labels, self.learner.arguments.of(train))
        return PairModel(model, -usual, columns)


def _evenly(target: Target, first: int, second: int) -> tuple[Target, Any]:
    """Take as many rows that one label wins as the other, and say on which the first wins."""
    rows, first_wins = target.contest(first, second)
    sides = (np.flatnonzero(first_wins), np.flatnonzero(~first_wins))
    n_rows = min(*map(len, sides), MAX_ROWS)
    kept: IntArray = np.sort(
        np.concatenate([side[np.arange(n_rows) * len(side) // max(n_rows, 1)] for side in sides])
    )
    return target.take(rows[kept]), first_wins[kept]
