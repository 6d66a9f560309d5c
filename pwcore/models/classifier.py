"""PairwiseClassifier: one class per row."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin

from pwcore._docs import shared_docs
from pwcore._fitting.pair_models import Batch
from pwcore.aggregators import Aggregator
from pwcore.aggregators.ballot import Ballot
from pwcore.aggregators.games import shortlisted_cells
from pwcore.aggregators.ties import clearly_below
from pwcore.held_out import HeldOut
from pwcore.models.base import TwoLayerEstimator, as_records, unavailable_if
from pwcore.models.lazy import qweighted_top, require_additive
from pwcore.models.two_stage import ClassStage, has_second_stage
from pwcore.pairs import FloatArray, IntArray, ranks_from_votes
from pwcore.targets import Target, read_classes


def _lacks_probabilities(model: PairwiseClassifier) -> bool:
    if hasattr(model, "aggregator_"):
        return model.aggregator_.temperature_ is None
    return model.cv is None and not model._make_rule(None).gives_probabilities


def _lacks_first_layer(model: PairwiseClassifier) -> bool:
    if hasattr(model, "layers_"):
        return model.layers_.first_layer is None
    return (
        model.first_estimator is None and model.max_rivals is None and model.strategy != "two-stage"
    )


_needs_probabilities = unavailable_if(
    _lacks_probabilities,
    "votes become probabilities on held-out rows, and cv=None holds out none. Set cv, or take "
    "aggregator='wu-lin-weng'.",
)


@shared_docs
class PairwiseClassifier(ClassifierMixin, TwoLayerEstimator):
    """Classify by a vote among the models of the pairs of classes.

    Ties go to more weighted votes (where pairs are pruned, to the first layer), then to the more
    frequent class, then to the class seen first in y. So `predict` is the argmax of
    `decision_function` and of `predict_proba` on every row.

    Parameters
    ----------
    {estimator}
    aggregator : str or Aggregator, default="auto"
        "binary", "weighted", "adaptive", "exact", "bradley-terry", "wu-lin-weng", "learned" or an
        instance. "auto" is "learned". With ``cv=None`` it is "wu-lin-weng", or "binary" under a
        lazy strategy, and under QWeighted it is always "binary".
    strategy : {"full", "qweighted", "two-stage"}, default="full"
        With "qweighted", `predict` finds the same class from fewer models, and the other methods
        vote in full; it needs binary, weighted or adaptive votes. "two-stage" consults a pair only
        if the first layer gives both its classes a probability above `threshold`. It can be set
        after `fit`, though "two-stage" only on a model that has a first layer.
    {layers}
    {fitting}

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The classes, sorted.
    {pair_attributes}
    coef_ : ndarray or sparse matrix of shape (pairs, features)
        With a linear learner, each pair's weights. Positive values favour the pair's first class.
    intercept_ : ndarray of shape (pairs,)
        With a linear learner, each pair's intercept.
    {voting_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> PairwiseClassifier(SVC()).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    @property
    def coef_(self) -> Any:
        return self._layers.pair_models.evaluator.coefficients()[0]

    @property
    def intercept_(self) -> FloatArray:
        return self._layers.pair_models.evaluator.coefficients()[1]

    @shared_docs
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: Any = None,
        **params: Any,
    ) -> Self:
        """Train the layers, and fit the aggregator on out-of-fold scores.

        Parameters
        ----------
        {X}
        y : array-like of shape (rows,)
        {metadata}

        Returns
        -------
        self : PairwiseClassifier
        """
        self.fit_held_out(X, y, sample_weight, groups, **params)
        return self

    @shared_docs
    def predict(self, X: Any) -> NDArray[Any]:
        """Find the class with the most votes.

        Parameters
        ----------
        {X}

        Returns
        -------
        y : ndarray of shape (rows,)
        """
        if self.strategy == "qweighted":
            best = self._map(lambda batch: self._qweighted(batch)[0], X)
        else:
            best = self._read_ballots(lambda ballot: ballot.best, X)
        return self.classes_[best]

    @_needs_probabilities
    @shared_docs
    def predict_proba(self, X: Any) -> FloatArray:
        """Estimate class probabilities.

        With ``cv=None`` nothing calibrates them: the voting rules have none, and coupling's are
        only as good as the pair scores, which is poor for a learner that gives only margins.

        Parameters
        ----------
        {X}

        Returns
        -------
        probabilities : ndarray of shape (rows, classes)
        """
        return self._read_ballots(lambda ballot: ballot.probabilities, X)

    @_needs_probabilities
    @shared_docs
    def predict_log_proba(self, X: Any) -> FloatArray:
        """Take the logarithm of `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        log_probabilities : ndarray of shape (rows, classes)
        """
        with np.errstate(divide="ignore"):  # a class without weight has probability 0
            return np.log(self.predict_proba(X))

    @shared_docs
    def decision_function(self, X: Any) -> FloatArray:
        """Count the votes. The learned rule's are log-probabilities, up to a constant per row.

        Parameters
        ----------
        {X}

        Returns
        -------
        votes : ndarray of shape (rows, classes) or (rows,)
            For two classes, those of ``classes_[1]`` less the other's.
        """
        votes = self._read_ballots(lambda ballot: ballot.decision, X)
        return votes[:, 1] - votes[:, 0] if votes.shape[1] == 2 else votes

    @shared_docs
    def predict_ranks(self, X: Any) -> IntArray:
        """Give each class its position, counted from 1.

        Parameters
        ----------
        {X}

        Returns
        -------
        ranks : ndarray of shape (rows, classes)
        """
        return self._read_ballots(lambda ballot: ranks_from_votes(ballot.decision), X)

    @unavailable_if(_lacks_first_layer, "set first_estimator, max_rivals or strategy='two-stage'.")
    @shared_docs
    def first_layer(self, X: Any) -> FloatArray:
        """Estimate class probabilities with the first layer alone.

        Parameters
        ----------
        {X}

        Returns
        -------
        probabilities : ndarray of shape (rows, classes)
        """
        return self._layers.first_probabilities(self, X)

    def _read_target(self, y: Any, sample_weight: ArrayLike | None, groups: Any) -> Target:
        return read_classes(y, sample_weight, groups)

    def _without_blend(self) -> str:
        return "wu-lin-weng"

    def _learn(self, rule: Aggregator, held_out: HeldOut) -> None:
        super()._learn(rule, held_out)
        self.classes_ = held_out.target.labels
        can_prune = held_out.first_layer is not None and has_second_stage(rule)
        self._stage = ClassStage(rule, held_out) if can_prune else None

    def _read_ballots(self, function: Callable[[Ballot], NDArray[Any]], X: Any) -> NDArray[Any]:
        return self._map(lambda batch: self._vote(function, batch), X)

    def _vote(self, function: Callable[[Ballot], NDArray[Any]], batch: Batch) -> NDArray[Any]:
        if (threshold := self._pruning()) is not None:
            return function(self._stage.ballot(batch.consult, batch.first_layer, threshold))
        return batch.map(lambda *chunk: function(self.aggregator_.ballot(*chunk)))

    def _terms(self, batch: Batch) -> NDArray[Any]:
        return self._vote(lambda ballot: as_records(ballot.terms), batch)

    def _qweighted(self, batch: Batch) -> tuple[IntArray, IntArray]:
        """Return each row's top class, and the number of models that it took."""
        rule = require_additive(self.aggregator_, self.strategy)
        tournament, contenders = qweighted_top(batch.consult, rule, batch.n_rows)
        out = clearly_below(tournament.votes.min(axis=1, keepdims=True))
        terms = {"votes": np.where(contenders, tournament.votes, out)}
        return rule.ballot_of(terms, lambda rows: tournament.lead[rows]).best, tournament.consulted

    def _count(self, batch: Batch) -> IntArray:
        if self.strategy == "qweighted":
            return self._qweighted(batch)[1]
        is_one_vs_rest = self._layers.first_layer is not None and self.first_estimator is None
        n_first = len(self.classes_) * is_one_vs_rest
        if (threshold := self._pruning()) is None:
            return np.full(batch.n_rows, n_first + len(batch.models.pairs))
        shortlist = self._stage.shortlist(batch.first_layer, threshold)
        rows = shortlisted_cells(shortlist, batch.models.pairs)[0]
        return n_first + np.bincount(rows, minlength=batch.n_rows)
