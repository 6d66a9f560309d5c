"""Control experiments: does a learner favour a label because it was asked to, or for its rows?

Nearest neighbours favour a tight class, and naive Bayes one too small to vary in some column.
Calibration should undo that. A lean that was asked for shows even between labels that have the
very same rows. And it ends once the two are equally common and change sides.
"""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from scipy.special import logit

from pwcore._evaluators.base import MARGIN
from pwcore._evaluators.generic import PairModel
from pwcore._fitting.folds import Fold
from pwcore._fitting.learner import Learner
from pwcore._fitting.trainers import FIT_ERRORS, generic_features
from pwcore.inputs import select
from pwcore.pairs import BoolArray, FloatArray, IntArray
from pwcore.targets import Target

#: A control takes at most this many distinct rows of each label.
MAX_ROWS = 500
#: A neutral learner gives the labels' odds to within this factor.
NEUTRAL = 1.2


@dataclass
class Control:
    """Fits one pair again, with either the rows' part in a lean or the learner's taken away."""

    learner: Learner
    X: Any
    folds: list[Fold]

    def is_neutral(self, favoured: int, other: int) -> bool:
        """Say whether the learner answers with the frequencies if both labels have the same rows.

        Those are the favoured label's. The other label gets them several times over.
        """
        # A margin tells no odds, and a search on rows that tell nothing would choose at random.
        if self.learner.has_scoring or not hasattr(self.learner.estimator, "predict_proba"):
            return False
        train = self.folds[0].train
        rows, wins = train.contest(favoured, other)
        if wins.all() or not wins.any():
            return False
        n_copies = max(ceil(np.sum(~wins) / np.sum(wins)), 2)
        own = _spread(rows[wins], MAX_ROWS)
        # Shuffled, so that no label wins the ties between equal rows. One row gets a copy more,
        # because LightGBM does not lean unless it finds something to split.
        order = np.random.default_rng(0).permutation((n_copies + 1) * len(own) + 1)
        twins = train.take(own[order % len(own)])
        try:
            model = self._fit(twins, order < len(own), (favoured, other), is_swapped=False)
            score = self._output(model, twins, train.take(_spread(rows[~wins], MAX_ROWS)))
        except FIT_ERRORS:
            return False
        excess = logit(score.mean()) - logit(len(own) / len(twins))
        return bool(model.kind != MARGIN and abs(excess) < np.log(NEUTRAL))

    def errors(self, favoured: int, other: int) -> FloatArray:
        """Return the total error toward each label, once they are as common and change sides."""
        totals = np.zeros(2)
        for fold in self.folds:
            # Some resamplers thin out whichever label is not the rarest, even by one row.
            train, wins = _evenly(fold.train, favoured, other, lead=1)
            test, should_win = _evenly(fold.test, favoured, other, lead=0)
            if wins.all() or not len(test):
                continue
            try:
                model = self._fit(train, wins, (favoured, other), is_swapped=True)
                score = self._output(model, train, test)
            except FIT_ERRORS:
                continue
            if model.kind == MARGIN:
                score = (1 + np.sign(score)) / 2
            weight = np.bincount(wins, train.weight)  # as the learner saw the two labels
            totals += np.bincount(should_win, np.abs(should_win - score)) * weight / weight.mean()
        return totals

    def _fit(
        self, train: Target, wins: BoolArray, labels: tuple[int, int], is_swapped: bool
    ) -> PairModel:
        """Return a model that scores the first of `labels`, which `wins` on some rows."""
        learner = self.learner
        sign = 1 if train.first_is_positive == (labels[0] < labels[1]) else -1
        X = generic_features(learner, self.X, train.rows)
        # Only the rows change sides, so a parameter that names one label goes to the other.
        model = learner.fit_pair(X, wins != is_swapped, labels, sign, learner.arguments.of(train))
        columns = np.arange(len(train)) if learner.precomputed else None
        return PairModel(model, -sign if is_swapped else sign, columns)

    def _output(self, model: PairModel, train: Target, test: Target) -> FloatArray:
        return model.output(select(self.X, test.rows, train.rows, self.learner.precomputed))


def _evenly(target: Target, favoured: int, other: int, lead: int) -> tuple[Target, BoolArray]:
    """Take as many rows that each label wins, but for a `lead`, and say which the favoured wins."""
    rows, wins = target.contest(favoured, other)
    n_rows = min(int(np.bincount(wins, minlength=2).min()), MAX_ROWS)
    won = _spread(np.flatnonzero(wins), n_rows)
    lost = _spread(np.flatnonzero(~wins), n_rows - lead)
    kept = np.union1d(won, lost)
    return target.take(rows[kept]), wins[kept]


def _spread(rows: IntArray, n_rows: int) -> IntArray:
    """Take at most this many rows, at even steps."""
    n_rows = min(n_rows, len(rows))
    return rows[np.arange(n_rows) * len(rows) // max(n_rows, 1)]
