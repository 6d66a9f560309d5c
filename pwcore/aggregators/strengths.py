"""The Bradley–Terry model: label i beats label j with probability p_i / (p_i + p_j)."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import log_softmax, softmax
from sklearn.exceptions import ConvergenceWarning

from pwcore.aggregators.base import Aggregator, by_chunks
from pwcore.pairs import (
    BoolArray,
    FloatArray,
    IntArray,
    as_scores,
    count_labels,
    count_pairs,
    net_tally,
    pair_labels,
    row_chunks,
)
lazy from pwcore.aggregators.newton import fit_strengths, fit_weighted_strengths  # numba is slow

#: Scores of all pairs are kept this far from 0 and 1, where the fit would have no finite solution.
EDGE = 1e-12

_PRINTED_ROUNDING = 0.011  # how far from 1 two opposite win rates may sum, if cut to two decimals
_START_SCALE = 1.5  # a label starts at this multiple of the log-odds of its weighted votes


def bradley_terry(scores: ArrayLike, counts: ArrayLike | None = None) -> FloatArray:
    """Return the Bradley–Terry probabilities that fit the scores best.

    They maximise Σ n_ij·(s_ij·log μ_ij + s_ji·log μ_ji), where μ_ij = p_i / (p_i + p_j): the model
    of Bradley and Terry (1952), which Hastie and Tibshirani (1998) use to couple pair models.
    If all pairs play equally often, the labels come in the order of their weighted votes.

    Parameters
    ----------
    scores : array-like of shape (pairs,) or (rows, pairs)
        The share of each pair's games that its first label won, a draw counting half. NaN marks
        a pair that did not play. `pwcore.pairs.from_matrix` reads these off a square table.
    counts : array-like of shape (pairs,) or (rows, pairs), optional
        Each pair's number of games n_ij, or any other weight. 0 or NaN marks a pair that did not
        play. By default all pairs weigh the same.

    Returns
    -------
    p : ndarray of shape (labels,) or (rows, labels)
        Each row sums to 1. Its log is the labels' strength.

    Raises
    ------
    ValueError
        If no chain of games links two labels, or if `scores` is a square table of win rates.

    Notes
    -----
    If some labels never lose to the others, the likelihood has no maximum. The result is then
    close to its limit, in which those labels have all the probability, however few games they
    played. With counts or unplayed pairs, that comes with a warning. One more drawn game for each
    pair that played, ``(wins + 0.5) / (games + 1)``, keeps all strengths finite.

    Time grows with the cube of the number of labels.

    Examples
    --------
    >>> bradley_terry([5 / 8, 5 / 7, 3 / 5])
    array([0.5, 0.3, 0.2])

    The first and the last player never met:

    >>> bradley_terry([3 / 4, np.nan, 2 / 3], counts=[4, 0, 30]).round(3)
    array([0.667, 0.222, 0.111])
    """
    scores = np.asarray(scores, dtype=float)
    if _is_win_table(scores):
        raise ValueError(
            "scores looks like a square matrix of win rates, but needs one column per pair. Pass "
            "pwcore.pairs.from_matrix(scores), and likewise for counts. If these really are rows "
            "of pair scores, pass them one at a time."
        )
    if counts is None and not np.isnan(scores.sum()):
        return np.exp(by_chunks(_log_bradley_terry, as_scores(scores)))

    counts = _read_counts(counts, scores)
    scores = as_scores(np.where(counts > 0, scores, 0.5))
    p = _fit_games(np.atleast_2d(scores), np.atleast_2d(counts))
    return p[0] if scores.ndim == 1 else p


class BradleyTerry(Aggregator):
    """Vote with the log of `bradley_terry`."""

    gives_probabilities = True

    def _votes(self, scores: FloatArray) -> FloatArray:
        return _log_bradley_terry(scores)


def _log_bradley_terry(scores: FloatArray) -> FloatArray:
    """Return log p for rows in which all pairs weigh the same."""
    # The start grows only with the log of a label's votes, so it cannot put two labels far apart.
    # Newton's steps then fall short of the goal, and need no line search.
    half = count_labels(scores.shape[1]) / 2
    lead = net_tally(scores - 0.5).T
    strength = np.ascontiguousarray(_START_SCALE * np.log((half + lead) / (half - lead)))
    if not fit_strengths(np.ascontiguousarray(scores.T.clip(EDGE, 1 - EDGE)), strength):
        _warn_not_converged()
    return log_softmax(strength, axis=0).T


def _fit_games(scores: FloatArray, counts: FloatArray) -> FloatArray:
    """Return p for rows in which each pair has its own number of games."""
    n_rows, n_pairs = scores.shape
    p = np.empty((n_rows, count_labels(n_pairs)))
    for rows in row_chunks(n_rows, n_pairs):
        _check_games(scores[rows], counts[rows])
        strength = np.zeros(p[rows].T.shape)
        if not fit_weighted_strengths(scores[rows].T.copy(), counts[rows].T.copy(), strength):
            _warn_not_converged()
        p[rows] = softmax(strength, axis=0).T
    return p


def _warn_not_converged() -> None:
    warnings.warn("Bradley–Terry did not converge.", ConvergenceWarning, stacklevel=4)


def _is_win_table(table: FloatArray) -> bool:
    """Tell a labels × labels table from scores that happen to have as many rows as pairs."""
    if table.ndim != 2 or not 1 < table.shape[0] == table.shape[1]:
        return False
    size = len(table)
    if size not in count_pairs(np.arange(size + 2)):
        return True  # no number of labels has that many pairs
    filled = np.nan_to_num(table)
    diagonal = np.unique(filled.diagonal())
    if diagonal.tolist() not in ([0], [0.5], [1]) or np.ptp(filled) == 0:
        return False
    first, second = pair_labels(size)
    both_ways = filled[first, second] + filled[second, first]
    both_ways = both_ways[both_ways > 0]  # an unplayed pair is blank both ways
    if size > 3 and diagonal[0] == 0:
        # This many rows fit the pattern by no accident, so draws or a triangle may be left out.
        return bool(np.all(both_ways < 1 + _PRINTED_ROUNDING))
    return len(both_ways) >= size - 1 and bool(np.all(abs(both_ways - 1) < _PRINTED_ROUNDING))


def _read_counts(counts: ArrayLike | None, scores: FloatArray) -> FloatArray:
    """Return a count for every score, which is 0 wherever the pair did not play."""
    given = np.ones(scores.shape) if counts is None else np.asarray(counts, dtype=float)
    if given.shape not in (scores.shape, scores.shape[-1:]):
        raise ValueError(
            f"counts needs one number per pair, but has shape {given.shape} where scores has "
            f"{scores.shape}. pwcore.pairs.from_matrix reads them off a square matrix."
        )
    if np.any((given < 0) | np.isinf(given)):
        raise ValueError("counts must be finite and at least 0.")
    return np.where(np.isnan(scores) | np.isnan(given), 0, given)


def _check_games(scores: FloatArray, counts: FloatArray) -> None:
    """Refuse labels that cannot be compared, and warn of strengths that have no finite value."""
    played = counts > 0
    apart = _cut_off_labels(played, played)
    if len(apart):
        raise ValueError(
            f"The comparison graph is disconnected: no chain of played pairs links label 0 to "
            f"label {apart[0]}, so their strengths cannot be compared. Fit each connected group "
            "of labels alone, or add games between the groups."
        )
    apart = _cut_off_labels(played & (scores > 0), played & (scores < 1))
    if len(apart):
        warnings.warn(
            f"Some labels never lose to the others, so the strengths of labels 0 and {apart[0]} "
            "have no finite ratio, and the unbeaten side gets all the probability. To keep it "
            "finite, add a draw to each played pair: scores = (wins + 0.5) / (games + 1).",
            stacklevel=4,
        )


def _cut_off_labels(forward: BoolArray, backward: BoolArray) -> IntArray:
    """List, row after row, the labels that have no path both to and from label 0.

    `forward` marks the pairs with an edge from the first label to the second.
    """
    n_rows, n_pairs = forward.shape
    n_labels = count_labels(n_pairs)
    # One graph holds the labels of all rows, side by side.
    nodes = np.arange(n_rows * n_labels).reshape(n_rows, n_labels)
    first, second = (nodes[:, labels] for labels in pair_labels(n_labels))
    tails = np.concatenate([first[forward], second[backward]])
    heads = np.concatenate([second[forward], first[backward]])
    graph = sparse.coo_array((np.ones(len(tails)), (tails, heads)), (nodes.size, nodes.size))
    component = connected_components(graph, connection="strong")[1].reshape(nodes.shape)
    return np.nonzero(component != component[:, :1])[1]
