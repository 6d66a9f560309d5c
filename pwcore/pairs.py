"""The order of label pairs, and the moves between pairs, labels and square matrices."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]

#: This many numbers stay in a CPU's cache.
CACHED_NUMBERS = 2**16
#: Loops over fewer rows are slow, so a chunk grows to this many, within `MAX_CHUNK_NUMBERS`.
MIN_CHUNK_ROWS = 64
MAX_CHUNK_NUMBERS = 2**22
#: Up to this many labels, a dense product adds up their votes more quickly than a sparse one.
MAX_DENSE_LABELS = 8


def count_pairs[Count: (int, IntArray)](n_labels: Count) -> Count:
    """Count the pairs among m labels, which is m(m − 1)/2.

    Parameters
    ----------
    n_labels : int or ndarray of int

    Returns
    -------
    n_pairs : int or ndarray of int
    """
    return n_labels * (n_labels - 1) // 2


def count_labels(n_pairs: int) -> int:
    """Count the labels that have a given number of pairs.

    Parameters
    ----------
    n_pairs : int

    Returns
    -------
    n_labels : int
    """
    n_labels = (1 + isqrt(1 + 8 * n_pairs)) // 2
    if n_pairs == 0 or count_pairs(n_labels) != n_pairs:
        raise ValueError(
            f"Scores need one column per pair of labels (1, 3, 6, 10, ...), but have {n_pairs}."
        )
    return n_labels


def pair_index(one: ArrayLike, other: ArrayLike, n_labels: int) -> IntArray:
    """Find the column of a pair among the scores of all pairs.

    Parameters
    ----------
    one, other : int or array-like of int
        Two different labels, in either order.
    n_labels : int

    Returns
    -------
    column : int or ndarray of int
    """
    first = np.minimum(one, other)
    second = np.maximum(one, other)
    return first * (2 * n_labels - first - 3) // 2 + second - 1


@dataclass(eq=False)
class PairSet:
    """Some pairs of labels, in the order of the scores.

    Parameters
    ----------
    n_labels : int
    first, second : ndarray of shape (pairs,)
        Each pair's labels, with ``first < second``, sorted by `first` and then by `second`.
    """

    n_labels: int
    first: IntArray
    second: IntArray

    @classmethod
    def of(cls, one: IntArray, other: IntArray, n_labels: int) -> PairSet:
        """Gather pairs that are given in any order, perhaps more than once.

        Parameters
        ----------
        one, other : ndarray of int
        n_labels : int

        Returns
        -------
        pairs : PairSet
        """
        keys = np.minimum(one, other).astype(np.intp) * n_labels + np.maximum(one, other)
        return cls(n_labels, *np.divmod(np.unique(keys), n_labels))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, positions: IntArray | BoolArray | slice) -> PairSet:
        return PairSet(self.n_labels, self.first[positions], self.second[positions])

    @property
    def is_complete(self) -> bool:
        """Whether these are all pairs of the labels."""
        return len(self) == count_pairs(self.n_labels)

    @cached_property
    def signs(self) -> sparse.csr_array:
        """A labels × pairs matrix, with 1 for each pair's first label and −1 for its second."""
        as_first, as_second = self._incidence
        return sparse.csr_array(as_first - as_second)

    def find(self, one: ArrayLike, other: ArrayLike) -> IntArray:
        """Find the positions of pairs that are in the set.

        Parameters
        ----------
        one, other : int or array-like of int

        Returns
        -------
        positions : ndarray of int
        """
        columns = pair_index(one, other, self.n_labels)
        if self.is_complete:
            return columns
        return np.searchsorted(pair_index(self.first, self.second, self.n_labels), columns)

    def tally(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Add up what each label receives from its pairs.

        Parameters
        ----------
        first, second : ndarray of shape (pairs,) or (rows, pairs)
            What each pair gives its first label, and its second.

        Returns
        -------
        totals : ndarray of shape (labels,) or (rows, labels)
        """
        as_first, as_second = self._incidence
        return (as_first @ first.T + as_second @ second.T).T

    def net_tally(self, values: FloatArray) -> FloatArray:
        """Compute ``tally(values, -values)`` in one pass.

        Parameters
        ----------
        values : ndarray of shape (pairs,) or (rows, pairs)

        Returns
        -------
        totals : ndarray of shape (labels,) or (rows, labels)
        """
        if self.n_labels <= MAX_DENSE_LABELS:
            return self.tally(values, -values)
        return (self.signs @ values.T).T

    @cached_property
    def _incidence(self) -> tuple[Any, Any]:
        def marking(labels: IntArray) -> Any:
            if self.n_labels <= MAX_DENSE_LABELS:
                return np.eye(self.n_labels)[:, labels]
            entries = (np.ones(len(self)), labels, np.arange(len(self) + 1))
            return sparse.csc_array(entries, shape=(self.n_labels, len(self))).tocsr()

        return marking(self.first), marking(self.second)


@lru_cache(maxsize=16)
def all_pairs(n_labels: int) -> PairSet:
    """List every pair of some labels.

    Parameters
    ----------
    n_labels : int

    Returns
    -------
    pairs : PairSet
    """
    first, second = np.triu_indices(n_labels, 1)
    first.flags.writeable = False  # shared through the cache
    second.flags.writeable = False
    return PairSet(n_labels, first, second)


def pair_labels(n_labels: int) -> tuple[IntArray, IntArray]:
    """List the labels of every pair, in the order of the scores.

    Parameters
    ----------
    n_labels : int

    Returns
    -------
    first, second : ndarray of shape (pairs,)

    Examples
    --------
    >>> pair_labels(3)
    (array([0, 0, 1]), array([1, 2, 2]))
    """
    pairs = all_pairs(n_labels)
    return pairs.first, pairs.second


def as_scores(scores: ArrayLike, n_pairs: int | None = None) -> FloatArray:
    """Check one row of scores, or many.

    Parameters
    ----------
    scores : array-like of shape (pairs,) or (rows, pairs)
    n_pairs : int, optional
        The number of pairs that a rule was fitted on. By default, all pairs of any labels will do.

    Returns
    -------
    scores : ndarray of float
    """
    checked = np.asarray(scores, dtype=float)
    if checked.ndim not in (1, 2):
        raise ValueError(f"Scores must have shape (pairs,) or (rows, pairs), not {checked.shape}.")
    if n_pairs is None:
        count_labels(checked.shape[-1])
    elif checked.shape[-1] != n_pairs:
        raise ValueError(f"The rule was fitted on {n_pairs} pairs, not {checked.shape[-1]}.")
    if checked.size and not (checked.min() >= 0 and checked.max() <= 1):
        raise ValueError("Scores must lie between 0 and 1, and none may be NaN.")
    return checked


def to_matrix(scores: ArrayLike) -> FloatArray:
    """Lay each row's scores out as the papers' square matrix, in which s_ji = 1 − s_ij.

    Parameters
    ----------
    scores : array-like of shape (pairs,) or (rows, pairs)

    Returns
    -------
    matrix : ndarray of shape (labels, labels) or (rows, labels, labels)
        Its diagonal is 0.
    """
    scores = as_scores(scores)
    return spread(scores, 1 - scores)


def from_matrix(matrix: ArrayLike) -> FloatArray:
    """Read the scores above the diagonal of one square matrix, or of many.

    Parameters
    ----------
    matrix : array-like of shape (labels, labels) or (rows, labels, labels)

    Returns
    -------
    scores : ndarray of shape (pairs,) or (rows, pairs)
    """
    matrix = np.asarray(matrix, dtype=float)
    if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2]:
        raise ValueError(f"Expected square matrices, but got shape {matrix.shape}.")
    first, second = pair_labels(matrix.shape[-1])
    return matrix[..., first, second]


def spread(above: FloatArray, below: FloatArray) -> FloatArray:
    """Put each pair's two values above and below the diagonal of a square matrix.

    Parameters
    ----------
    above, below : ndarray of shape (pairs,) or (rows, pairs)

    Returns
    -------
    matrix : ndarray of shape (labels, labels) or (rows, labels, labels)
    """
    n_labels = count_labels(above.shape[-1])
    first, second = pair_labels(n_labels)
    # With the rows last, each pair is one contiguous copy.
    matrix = np.zeros((n_labels, n_labels, *above.shape[:-1]))
    matrix[first, second] = above.T
    matrix[second, first] = below.T
    return np.moveaxis(matrix, (0, 1), (-2, -1))


def tally(first: FloatArray, second: FloatArray) -> FloatArray:
    """Add up what each label receives from all its pairs.

    Parameters
    ----------
    first, second : ndarray of shape (pairs,) or (rows, pairs)
        What each pair gives its first label, and its second.

    Returns
    -------
    totals : ndarray of shape (labels,) or (rows, labels)
    """
    return all_pairs(count_labels(first.shape[-1])).tally(first, second)


def net_tally(values: FloatArray) -> FloatArray:
    """Compute ``tally(values, -values)`` in one pass.

    Parameters
    ----------
    values : ndarray of shape (pairs,) or (rows, pairs)

    Returns
    -------
    totals : ndarray of shape (labels,) or (rows, labels)
    """
    return all_pairs(count_labels(values.shape[-1])).net_tally(values)


def ranks_from_votes(votes: ArrayLike) -> IntArray:
    """Give each label its position, counted from 1. Equal votes go by label index.

    Parameters
    ----------
    votes : array-like of shape (labels,) or (rows, labels)

    Returns
    -------
    ranks : ndarray of the same shape

    Examples
    --------
    >>> ranks_from_votes([1.3, 0.7, 1.0])
    array([1, 3, 2])
    """
    order = np.argsort(-np.asarray(votes, dtype=float), axis=-1, kind="stable")
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(1, order.shape[-1] + 1), axis=-1)
    return ranks


def row_chunks(n_rows: int, row_size: int, budget: int = CACHED_NUMBERS) -> list[slice]:
    """Cut rows into slices, so that memory does not grow with their number.

    Parameters
    ----------
    n_rows : int
    row_size : int
        How many numbers the work on one row takes.
    budget : int
        About how many numbers a slice should take.

    Returns
    -------
    chunks : list of slice
    """
    row_size = max(row_size, 1)
    step = max(1, budget // row_size, min(MIN_CHUNK_ROWS, MAX_CHUNK_NUMBERS // row_size))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
