"""The default rule for classes: coupled probabilities, corrected only on evidence."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pwcore.aggregators.ballot import Terms
from pwcore.aggregators.base import Aggregator, by_chunks
from pwcore.aggregators.blend import Blend, Prior
from pwcore.aggregators.games import Games
from pwcore.aggregators.linear_term import LinearTerm, fit_linear_term
from pwcore.held_out import HeldOut, evidence_scale
from pwcore.pairs import FloatArray
from pwcore.targets import ClassTarget, Target
from pwcore.threads import one_blas_thread

#: Scores are coupled this far from 0 and 1, or half the smoothing if that is more. Otherwise one
#: wrong, certain score would swamp a row's votes.
CAUTION = 1e-4
#: The coupling keeps at least this weight, so that misleading folds cannot silence the models.
MIN_COUPLING = 0.02
#: The first layer's probabilities get this much before their logarithm, and together at most this.
FIRST_LAYER_FLOOR = 0.005
TOTAL_FLOOR = 0.05
#: A class's squared losses get this much before their logarithm.
LOSS_FLOOR = 0.01
OPTIONAL_TERMS = ("votes", "frequency", "losses", "linear")

ONE_LAYER = {
    "coupling": Prior(1, floor=MIN_COUPLING),
    "votes": Prior(0, floor=0),
    "frequency": Prior(0, precision=10),
    "losses": Prior(0, floor=0),
}
TWO_LAYERS = ONE_LAYER | {
    "coupling": Prior(0.5, floor=0),
    "log first layer": Prior(0.5, floor=MIN_COUPLING),
    "first layer": Prior(0, floor=0),
}
#: On a shortlist there are no sums over all pairs.
SHORTLIST = {name: prior for name, prior in TWO_LAYERS.items() if name not in ("votes", "losses")}


class LearnedAggregator(Aggregator):
    """Blend the coupled log-probabilities with what else the held-out rows show to help.

    The votes are a weighted sum of the coupled log-probabilities, the weighted votes, the log of
    the class frequencies, the log of each class's squared losses, −log(0.01 + Σ_j s_ji²), and,
    given a first layer, its probabilities and their logarithms. A linear term in the scores is
    added. All are fitted by log-loss, under priors that leave the coupled probabilities as they
    are where there is no evidence.

    The coupling is the closed form of Price et al. (1995): 1 / p_i = Σ_j 1 / s_ij − (m − 2).

    The linear term can learn from the models that a row's class is not part of. Its penalty is the
    one that makes the held-out rows the most probable. If none does better than no term, it is
    left out.

    Parameters
    ----------
    terms : sequence of str, default=("votes", "frequency", "losses", "linear")
        The terms to use beside the coupling and the first layer.

    Attributes
    ----------
    blend_ : ndarray of shape (4,) or (6,)
        The weights of the log-probabilities, the weighted votes, the log-frequencies and the
        losses, and then of the first layer's logarithms and probabilities.
    coef_ : ndarray of shape (pairs, classes), or None
        The linear term is ``scores @ coef_ + intercept_``. None if it is left out.
    intercept_ : ndarray of shape (classes,)
        The linear term's offset.
    penalty_ : float
        The ridge penalty on `coef_`; infinite if the term is left out.
    """

    reads_first_layer = True

    def __init__(self, terms: Sequence[str] = OPTIONAL_TERMS) -> None:
        self.terms = terms

    @property
    def blend_(self) -> FloatArray:
        return self._blend.weights

    @property
    def coef_(self) -> FloatArray | None:
        if self._linear is None:
            return None
        coef = np.zeros((len(self.pairs_), len(self.classes_)))
        coef[self._linear.pairs] = self._linear.coef
        return coef

    @property
    def intercept_(self) -> FloatArray:
        return self._linear.intercept if self._linear else np.zeros(len(self.classes_))

    @property
    def penalty_(self) -> float:
        return self._linear.penalty if self._linear else np.inf

    def check_target(self, target: Target) -> None:
        if not isinstance(target, ClassTarget):
            raise ValueError("The learned aggregator is for classes and label sets, not rankings.")
        if not set(self.terms) <= set(OPTIONAL_TERMS):
            raise ValueError(f"terms must be among {OPTIONAL_TERMS}, not {self.terms!r}.")

    def game_terms(self, games: Games) -> dict[str, Any]:
        """Compute the blend's terms, before their weights, from the games of a shortlist.

        The shortlisted classes share, by coupling, the probability that the first layer gave them.

        Parameters
        ----------
        games : Games

        Returns
        -------
        terms : dict of ndarray
        """
        prior = np.maximum(games.first_layer, CAUTION**2)
        total = np.sum(prior, axis=1, where=games.shortlist, keepdims=True)
        # 1 / p_i adds up the odds against i: the first layer's, unless a game has replaced them.
        odds = 1 / self._cautious(games.scores) - 1
        first, second = games.of_both(prior)
        inverse = total / prior + games.tally(odds - second / first, 1 / odds - first / second)
        share = np.where(games.shortlist, 1 / np.maximum(inverse, 1), 0)
        share *= total / np.maximum(share.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        coupled = np.where(games.shortlist, share, prior)
        return self._other_terms(games.first_layer) | {"coupling": self._log(coupled)}

    def _learn(self, held_out: HeldOut) -> None:
        held_out.require_cells("The learned aggregator")
        target = held_out.target
        weight = target.weight * (1 if held_out.lean is None else held_out.lean[target.values])
        frequency = np.bincount(target.values, weight * evidence_scale(weight), target.n_labels)
        self._log_frequency = np.log(frequency + 1) * ("frequency" in self.terms)
        self._blend = Blend(ONE_LAYER if held_out.first_layer is None else TWO_LAYERS)
        self._linear: LinearTerm | None = None
        if len(held_out.rows) and held_out.pairs.is_complete:
            with one_blas_thread():
                self._fit_weights(held_out)

    def _fit_weights(self, held_out: HeldOut) -> None:
        blend = self._blend
        stacked = by_chunks(
            lambda *chunk: blend.stack(self._raw_terms(*chunk)),
            held_out.scores,
            held_out.first_layer,
        )
        classes = held_out.target.values[held_out.rows]
        log_loss = blend.fit_classes(stacked, classes, held_out.weight)
        # Folds on which the layers are no better than chance may mislead, and reverse nothing.
        is_informative = np.any((blend.weights > blend.floor) & np.isfinite(blend.floor))
        if "linear" in self.terms and is_informative:
            seen = np.bincount(classes, minlength=len(self.classes_)) > 0
            self._linear = fit_linear_term(held_out.scores, blend, stacked, log_loss, seen)

    def _fit_temperature(self, held_out: HeldOut) -> float:
        return 1.0  # the blend sets the scale

    def _raw_terms(self, scores: FloatArray, first_layer: FloatArray | None) -> dict[str, Any]:
        n_labels = len(self.classes_)
        wins = self._cautious(scores)
        losses = 1 - wins
        inverse = self.pairs_.tally(1 / wins, 1 / losses) - (n_labels - 2)
        coupling = -np.log(inverse * (1 / inverse).sum(axis=1, keepdims=True))
        # Each class's weighted votes, above the average. Label k is second in k of its pairs.
        votes = self.pairs_.net_tally(scores) + (np.arange(n_labels) - (n_labels - 1) / 2)
        squares = self.pairs_.tally(np.square(losses, out=losses), np.square(wins, out=wins))
        return self._other_terms(first_layer) | {
            "coupling": coupling,
            "votes": votes * ("votes" in self.terms),
            "losses": np.log(squares + LOSS_FLOOR) * -("losses" in self.terms),
        }

    def _cautious(self, scores: FloatArray) -> FloatArray:
        caution = max(CAUTION, self.smoothing_ / 2)
        return scores.clip(caution, 1 - caution)

    def _other_terms(self, first_layer: FloatArray | None) -> dict[str, Any]:
        terms = {"frequency": self._log_frequency}
        if "first layer" not in self._blend.names:
            return terms
        if first_layer is None:
            raise ValueError("The rule was fitted with a first layer: pass its probabilities too.")
        return terms | {"log first layer": self._log(first_layer), "first layer": first_layer}

    def _log(self, probabilities: FloatArray) -> FloatArray:
        return np.log(probabilities + min(FIRST_LAYER_FLOOR, TOTAL_FLOOR / len(self.classes_)))

    def _terms(self, scores: FloatArray, first_layer: FloatArray | None) -> Terms:
        terms = self._blend.weigh(self._raw_terms(scores, first_layer))
        if linear := self._linear:
            terms["linear"] = scores[:, linear.pairs] @ linear.coef + linear.intercept
        return terms

    def _votes(self, scores: FloatArray) -> FloatArray:
        return self.ballot(scores).votes
