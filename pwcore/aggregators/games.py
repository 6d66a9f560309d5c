"""The few pair models that a first layer has picked for each row, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pwcore.aggregators.voting import AdditiveRule, outright
from pwcore.pairs import BoolArray, FloatArray, IntArray, PairSet, pair_index

#: ``consult(rows, pairs)`` returns the score of ``pairs[c]`` on ``rows[c]`` for each c.
Consult = Callable[[IntArray, IntArray], FloatArray]


@dataclass
class Games:
    """Each game is one pair model's score on one row. The first layer answers for all others.

    Parameters
    ----------
    first_layer : ndarray of shape (rows, labels)
    shortlist : ndarray of shape (rows, labels)
        The labels that play.
    row, first, second, scores : ndarray of shape (games,)
    calibration : ndarray of shape (rows, labels), optional
        For label sets, each label's score against the calibration label.
    """

    first_layer: FloatArray
    shortlist: BoolArray
    row: IntArray
    first: IntArray
    second: IntArray
    scores: FloatArray
    calibration: FloatArray | None = None

    @classmethod
    def play(
        cls,
        consult: Consult,
        pairs: PairSet,
        first_layer: FloatArray,
        shortlist: BoolArray,
        calibration: FloatArray | None = None,
    ) -> Games:
        """Consult each trained pair of two shortlisted labels.

        Parameters
        ----------
        consult : callable
        pairs : PairSet
            The pairs that were trained.
        first_layer, shortlist, calibration : ndarray of shape (rows, labels)

        Returns
        -------
        games : Games
        """
        row, pair = shortlisted_cells(shortlist, pairs)
        scores = consult(row, pair) if len(row) else np.empty(0)
        first = pairs.first[pair]
        return cls(first_layer, shortlist, row, first, pairs.second[pair], scores, calibration)

    def of_both(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Look up a value for each game's two labels.

        Parameters
        ----------
        values : ndarray of shape (rows, labels)

        Returns
        -------
        first, second : ndarray of shape (games,)
        """
        start = self.row * values.shape[1]
        return values.take(start + self.first), values.take(start + self.second)

    def tally(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Add up what each label receives from its games.

        Parameters
        ----------
        first, second : ndarray of shape (games,)

        Returns
        -------
        totals : ndarray of shape (rows, labels)
        """
        start = self.row * self.shortlist.shape[1]
        totals = np.bincount(start + self.first, first, self.shortlist.size).astype(float)
        totals += np.bincount(start + self.second, second, self.shortlist.size)
        return totals.reshape(self.shortlist.shape)

    def votes(self, rule: AdditiveRule) -> FloatArray:
        """Count the votes of two-stage voting (Madjarov et al., 2010).

        A pair that was not consulted goes outright to the label with the higher first-layer
        probability.

        Parameters
        ----------
        rule : AdditiveRule

        Returns
        -------
        votes : ndarray of shape (rows, labels)
            For label sets, the calibration label's are in an added last column.
        """
        n_rows, n_labels = self.first_layer.shape
        merit = self.first_layer
        if self.calibration is not None:
            merit = np.column_stack([merit, np.full(n_rows, 0.5)])

        def change(scores: FloatArray, lead: FloatArray, pairs: IntArray) -> list[FloatArray]:
            assumed = rule.gains(outright(lead), pairs)
            return [new - old for new, old in zip(rule.gains(scores, pairs), assumed)]

        votes = np.array(rule.votes_by_order(merit), dtype=float)
        pairs = pair_index(self.first, self.second, merit.shape[1])
        lead = np.subtract(*self.of_both(self.first_layer))
        votes[:, :n_labels] += self.tally(*change(self.scores, lead, pairs))
        if self.calibration is not None:
            pairs = pair_index(np.arange(n_labels), n_labels, n_labels + 1)
            to_labels, to_calibration = change(self.calibration, self.first_layer - 0.5, pairs)
            votes[:, :-1] += to_labels
            votes[:, -1] += to_calibration.sum(axis=1)
        return votes


def shortlisted_cells(shortlist: BoolArray, pairs: PairSet) -> tuple[IntArray, IntArray]:
    """List the (row, pair) cells whose two labels are both on the row's shortlist.

    Parameters
    ----------
    shortlist : ndarray of shape (rows, labels)
    pairs : PairSet

    Returns
    -------
    row, pair : ndarray of shape (cells,)
    """
    if not pairs.is_complete:
        by_label = np.zeros((pairs.n_labels, len(shortlist)), dtype=bool)
        by_label[: shortlist.shape[1]] = shortlist.T
        pair, row = np.nonzero(by_label[pairs.first] & by_label[pairs.second])
        return row, pair
    # In the list of shortlisted (row, label) entries, each meets the later entries of its row.
    rows, labels = np.nonzero(shortlist)
    n_later = np.searchsorted(rows, rows, side="right") - np.arange(len(rows)) - 1
    entry = np.repeat(np.arange(len(rows)), n_later)
    later = entry + 1 + np.arange(len(entry)) - (np.cumsum(n_later) - n_later)[entry]
    return rows[entry], pairs.find(labels[entry], labels[later])
