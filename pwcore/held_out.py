"""What an out-of-fold pass leaves behind: the evidence that aggregators learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pwcore.pairs import BoolArray, FloatArray, IntArray, PairSet, all_pairs, as_scores
from pwcore.targets import Target, read_target


@dataclass
class Cells:
    """Held-out scores whose row orders the pair, so that the right answer is known.

    Parameters
    ----------
    n_pairs : int
    pair : ndarray of shape (cells,)
        Each cell's column among the scores.
    score : ndarray of shape (cells,)
    first_wins : ndarray of shape (cells,)
    weight : ndarray of shape (cells,)
        How many independent rows the cell's row is worth.
    """

    n_pairs: int
    pair: IntArray
    score: FloatArray
    first_wins: BoolArray
    weight: FloatArray

    @property
    def error(self) -> FloatArray:
        """Each score's distance from the right answer."""
        return np.abs(self.first_wins - self.score)

    @property
    def mistakes(self) -> FloatArray:
        """1 where a score is on the wrong side of 0.5, a half at 0.5, and otherwise 0."""
        return (1 + np.sign(self.error - 0.5)) / 2

    def total(self, values: ArrayLike = 1.0) -> FloatArray:
        """Sum a value over each pair's cells, by weight.

        Parameters
        ----------
        values : float or array-like of shape (cells,), default=1
            The default counts each pair's rows.

        Returns
        -------
        totals : ndarray of shape (pairs,)
        """
        return np.bincount(self.pair, self.weight * np.asarray(values), self.n_pairs).astype(float)

    def error_rates(self) -> FloatArray:
        """Measure how often each pair's model prefers the wrong label.

        Returns
        -------
        error_rates : ndarray of shape (pairs,)
            NaN for a pair with no cells.
        """
        with np.errstate(invalid="ignore"):
            return self.total(self.mistakes) / self.total()

    def take(self, cells: BoolArray) -> Cells:
        """Keep some cells.

        Parameters
        ----------
        cells : ndarray of bool

        Returns
        -------
        cells : Cells
        """
        fields: tuple[Any, ...] = (self.pair, self.score, self.first_wins, self.weight)
        return Cells(self.n_pairs, *(field[cells] for field in fields))


@dataclass
class HeldOut:
    """The evidence from the rows that were held out. With ``cv=None`` there is none.

    Parameters
    ----------
    target : Target
        The target of all training rows that have weight.
    pairs : PairSet
        The pairs that the scores belong to.
    cells : Cells or None
    rows : ndarray of shape (sample,)
        A sample of held-out rows, as positions in `target`.
    scores : ndarray of shape (sample, pairs)
    weight : ndarray of shape (sample,)
        How many independent rows each sampled row is worth.
    first_layer : ndarray of shape (sample, labels), optional
        The probabilities of a first layer that is a model of its own.
    lean : ndarray of shape (labels,), optional
        How much the base learner favours each class or label. The evidence on classes is weighted
        by it already.
    """

    target: Target
    pairs: PairSet
    cells: Cells | None
    rows: IntArray
    scores: NDArray[Any]
    weight: FloatArray
    first_layer: FloatArray | None = None
    lean: FloatArray | None = None

    @classmethod
    def without_evidence(cls, target: Target) -> Self:
        """Describe a fit of all pairs that held out no rows.

        Parameters
        ----------
        target : Target

        Returns
        -------
        held_out : HeldOut
        """
        pairs = all_pairs(target.n_labels)
        no_rows = np.empty(0, dtype=np.intp)
        no_scores = np.empty((0, len(pairs)))
        return cls(target.with_weight(), pairs, None, no_rows, no_scores, np.empty(0))

    @classmethod
    def from_scores(cls, scores: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Gather the evidence in a table of held-out scores.

        Parameters
        ----------
        scores : array-like of shape (rows, pairs)
            Rows that are all NaN are left out.
        y : array-like of shape (rows,) or (rows, labels)
            Classes or ranks.
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        held_out : HeldOut
        """
        target = read_target(y, sample_weight)
        pairs = all_pairs(target.n_labels)
        scores = np.asarray(scores, dtype=float)
        if scores.shape != (len(target), len(pairs)):
            raise ValueError(
                f"y has {len(target)} rows and {target.n_labels} labels, so the scores must have "
                f"shape {(len(target), len(pairs))}, not {scores.shape}."
            )
        target = target.with_weight()
        rows = np.flatnonzero(~np.isnan(scores).all(axis=1)[target.rows])
        scores = as_scores(scores[target.rows[rows]])
        weight = target.weight[rows] * evidence_scale(target.weight)
        row, pair, first_wins = target.take(rows).ordered_cells(pairs)
        cells = Cells(len(pairs), pair, scores[row, pair], first_wins, weight[row])
        return cls(target, pairs, cells, rows, scores, weight)

    def require_cells(self, what: str) -> Cells:
        """Get the cells, or say that something cannot be learnt without them.

        Parameters
        ----------
        what : str
            What an error calls the thing to be learnt.

        Returns
        -------
        cells : Cells
        """
        if self.cells is None:
            raise ValueError(
                f"{what} is learnt from held-out rows, but cv=None holds out none. "
                "Set cv, for example cv=3."
            )
        return self.cells


def evidence_scale(weight: NDArray[Any]) -> float:
    """Find the factor that makes weights add up to the effective number of rows, (Σw)² / Σw².

    Their unit then cannot pass for more or less evidence.

    Parameters
    ----------
    weight : ndarray of shape (rows,)
        The weights of independent rows.

    Returns
    -------
    scale : float
    """
    share = weight / weight.max()
    return float(share.sum() / (share @ weight))
