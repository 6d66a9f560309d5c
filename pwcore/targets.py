"""Any target as an order of labels, and the rows that order each pair."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from pwcore.pairs import BoolArray, FloatArray, IntArray, PairSet, count_pairs, row_chunks

#: The most labels for which all pairs are trained: that takes half a million models.
MAX_LABELS = 1000
#: The most labels with ``max_rivals``.
MAX_PRUNED_LABELS = 10_000
#: Past this many classes, a target in which nearly every row has its own is taken for an ID column.
MAX_UNIQUE_CLASSES = 100
NEARLY_ALL = 0.9
#: Large whole numbers are taken for points, not places, if over this share of the rows have a tie.
MAX_TIED_PLACES = 0.02
FROM_SCORES = (
    "If these are scores, where higher is better, pass "
    "scipy.stats.rankdata(-y, axis=1, nan_policy='omit')."
)
#: The three tiers of a label set.
RELEVANT, CALIBRATION, IRRELEVANT = range(1, 4)


@dataclass
class Target(ABC):
    """What each training row says about the order of the labels.

    Parameters
    ----------
    labels : ndarray of shape (labels,)
        The labels' names: the classes, or column numbers.
    values : ndarray of shape (rows,) or (rows, labels)
        A class index per row, or a row of ranks.
    weight : ndarray of shape (rows,)
    groups : ndarray of shape (rows,), or None
        Rows of one group are never parted by a fold.
    rows : ndarray of shape (rows,)
        Each row's position in X.
    """

    labels: NDArray[Any]
    values: NDArray[Any]
    weight: FloatArray
    groups: NDArray[Any] | None
    rows: IntArray

    #: Whether a pair's model knows the first label as class 1.
    first_is_positive: ClassVar[bool] = True

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_labels(self) -> int:
        """The number of labels."""
        return len(self.labels)

    def take(self, positions: IntArray | BoolArray | slice) -> Self:
        """Keep some rows, over the same labels.

        Parameters
        ----------
        positions : ndarray or slice

        Returns
        -------
        target : Target
        """
        return replace(
            self,
            values=self.values[positions],
            weight=self.weight[positions],
            groups=None if self.groups is None else self.groups[positions],
            rows=self.rows[positions],
        )

    def with_weight(self, weight: FloatArray | None = None) -> Self:
        """Keep the rows that have weight.

        Parameters
        ----------
        weight : ndarray of shape (rows,), optional
            New weights for the rows.

        Returns
        -------
        target : Target
        """
        target = self if weight is None else replace(self, weight=weight)
        return target if target.weight.all() else target.take(target.weight > 0)

    @abstractmethod
    def ranks_of(self, labels: IntArray | int) -> NDArray[Any]:
        """Look up some labels' ranks.

        Parameters
        ----------
        labels : int or ndarray of int

        Returns
        -------
        ranks : ndarray of shape (rows,) or (labels, rows)
        """

    def contest(self, first: int, second: int) -> tuple[IntArray, BoolArray]:
        """Find the rows that order two labels.

        Parameters
        ----------
        first, second : int

        Returns
        -------
        rows : ndarray of int
        first_wins : ndarray of bool
        """
        one = self.ranks_of(first)
        other = self.ranks_of(second)
        wins = one < other
        rows = np.flatnonzero(wins | (one > other))
        return rows, wins[rows]

    def victories(self, label: int, rivals: IntArray) -> tuple[IntArray, BoolArray]:
        """Find the rows on which a label beats any of some rivals.

        Parameters
        ----------
        label : int
        rivals : ndarray of int

        Returns
        -------
        rows : ndarray of int
        beaten : ndarray of bool that broadcasts to shape (rows, rivals)
        """
        beaten = self.ranks_of(label) < self.ranks_of(rivals)
        rows = np.flatnonzero(beaten.any(axis=0))
        return rows, np.ascontiguousarray(beaten[:, rows].T)

    def ordered_cells(self, pairs: PairSet) -> tuple[IntArray, IntArray, BoolArray]:
        """List the (row, pair) cells whose row orders the pair.

        Parameters
        ----------
        pairs : PairSet

        Returns
        -------
        row, pair : ndarray of int
        first_wins : ndarray of bool
        """
        first = self.ranks_of(pairs.first)
        second = self.ranks_of(pairs.second)
        wins = first < second
        pair, row = np.nonzero(wins | (first > second))
        return row, pair, wins[pair, row]

    def win_counts(self, pairs: PairSet) -> tuple[IntArray, IntArray]:
        """Count the rows on which each pair's first label wins, and those on which it loses.

        Parameters
        ----------
        pairs : PairSet

        Returns
        -------
        wins, losses : ndarray of shape (pairs,)
        """
        wins, losses = np.empty((2, len(pairs)), dtype=np.intp)
        for some in row_chunks(len(pairs), len(self), budget=2**20):
            first = self.ranks_of(pairs.first[some])
            second = self.ranks_of(pairs.second[some])
            wins[some] = np.count_nonzero(first < second, axis=1)
            losses[some] = np.count_nonzero(first > second, axis=1)
        return wins, losses

    @abstractmethod
    def priority(self) -> FloatArray:
        """Say which label should win a tie.

        Returns
        -------
        priority : ndarray of shape (labels,)
            Higher wins.
        """

    @abstractmethod
    def strata(self) -> IntArray:
        """Sort the rows into kinds that the folds should share evenly.

        Returns
        -------
        strata : ndarray of shape (rows,)
        """


class ClassTarget(Target):
    """One class per row: it beats every other label, and those are tied."""

    first_is_positive = False  # as in OneVsOneClassifier

    @cached_property
    def sizes(self) -> IntArray:
        """Each class's number of rows."""
        return np.bincount(self.values, minlength=self.n_labels)

    @cached_property
    def rows_of(self) -> list[IntArray]:
        """Each class's rows."""
        return np.split(np.argsort(self.values, kind="stable"), np.cumsum(self.sizes)[:-1])

    @cached_property
    def first_seen(self) -> IntArray:
        """Each class's first row: an order of the classes that renaming cannot change."""
        return np.array([rows[0] if len(rows) else len(self) for rows in self.rows_of])

    @property
    def frequency(self) -> FloatArray:
        """Each class's total weight."""
        return np.bincount(self.values, self.weight, self.n_labels).astype(float)

    def ranks_of(self, labels: IntArray | int) -> NDArray[Any]:
        return np.not_equal.outer(labels, self.values).view(np.int8)

    def contest(self, first: int, second: int) -> tuple[IntArray, BoolArray]:
        rows = np.sort(np.concatenate([self.rows_of[first], self.rows_of[second]]), kind="stable")
        return rows, self.values[rows] == first

    def victories(self, label: int, rivals: IntArray) -> tuple[IntArray, BoolArray]:
        return self.rows_of[label], np.ones((1, 1), dtype=bool)

    def ordered_cells(self, pairs: PairSet) -> tuple[IntArray, IntArray, BoolArray]:
        signs = pairs.signs[self.values]
        row = np.repeat(np.arange(len(self)), np.diff(signs.indptr))
        return row, signs.indices.astype(np.intp), signs.data > 0

    def win_counts(self, pairs: PairSet) -> tuple[IntArray, IntArray]:
        return self.sizes[pairs.first], self.sizes[pairs.second]

    def priority(self) -> FloatArray:
        return np.argsort(np.lexsort((-self.first_seen, self.frequency))).astype(float)

    def strata(self) -> IntArray:
        return self.first_seen[self.values]


class RankTarget(Target):
    """A row of ranks: lower is better, equal ranks are ties, and NaN is unknown."""

    @cached_property
    def _ranks_by_label(self) -> NDArray[Any]:
        return np.ascontiguousarray(self.values.T)

    def ranks_of(self, labels: IntArray | int) -> NDArray[Any]:
        return self._ranks_by_label[labels]

    def priority(self) -> FloatArray:
        # How far a label stands ahead of its rows' mean rank, in total.
        ahead = np.zeros(self.n_labels)
        for rows in row_chunks(len(self), self.n_labels, budget=2**20):
            ranks = np.ma.masked_invalid(self.values[rows])
            ahead += self.weight[rows] @ (ranks.mean(axis=1, keepdims=True) - ranks).filled(0)
        return ahead

    def strata(self) -> IntArray:
        # A row goes with the rarest label on its top tier, so rare labels reach every fold.
        on_top = self.values == np.fmin.reduce(self.values, axis=1, keepdims=True)
        rarest_first = np.lexsort((on_top.argmax(axis=0), on_top.sum(axis=0)))
        return on_top[:, rarest_first].argmax(axis=1)


class LabelSetTarget(RankTarget):
    """Relevant labels, then the calibration label, which is the last column, then the rest."""

    @property
    def relevant(self) -> BoolArray:
        """The label sets, of shape (rows, labels), without the calibration label."""
        return self.values[:, :-1] == RELEVANT


def read_target(y: Any, sample_weight: ArrayLike | None = None, groups: Any = None) -> Target:
    """Read a 1-D target, or a single column, as classes, and a wider one as ranks.

    Parameters
    ----------
    y : array-like of shape (rows,) or (rows, labels), or Target
    sample_weight, groups : array-like of shape (rows,), optional

    Returns
    -------
    target : Target
    """
    if isinstance(y, Target):
        return _renumbered(y, sample_weight, groups)
    if y is not None and (sparse.issparse(y) or np.asarray(y).shape[1:] > (1,)):
        return read_ranks(y, sample_weight, groups)
    return read_classes(y, sample_weight, groups)


def read_classes(y: Any, sample_weight: ArrayLike | None = None, groups: Any = None) -> ClassTarget:
    """Read one class per row.

    Parameters
    ----------
    y : array-like of shape (rows,), or ClassTarget
    sample_weight, groups : array-like of shape (rows,), optional

    Returns
    -------
    target : ClassTarget
    """
    if isinstance(y, ClassTarget):
        return _renumbered(y, sample_weight, groups)
    _require_target(y)
    if hasattr(y, "isna") and np.any(y.isna()):
        raise ValueError("Input y contains NaN: every row needs a class.")
    if hasattr(y, "iloc") and y.shape[1:] == (1,):
        y = y.iloc[:, 0]
    # Nullable pandas integers and booleans come back as themselves only by way of a list.
    nullable = hasattr(y, "tolist") and not isinstance(y.dtype, np.dtype)
    y = column_or_1d(y.tolist() if nullable else y, warn=True)
    y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
    try:
        classes, indices = np.unique(y, return_inverse=True)
    except TypeError as error:
        raise ValueError("y mixes types, such as text and None: its classes must sort.") from error
    is_identifier = len(classes) > NEARLY_ALL * len(y)
    limit_labels(len(classes), MAX_UNIQUE_CLASSES if is_identifier else MAX_PRUNED_LABELS)
    # Three copies of each class keep the check quick, and quiet about small classes.
    check_classification_targets(np.tile(classes, 3))
    if len(classes) < 2:
        raise ValueError("y holds only one class, and a pair needs two.")
    return ClassTarget(classes, indices, *_row_data(len(y), sample_weight, groups))


def read_ranks(
    ranks: Any, sample_weight: ArrayLike | None = None, groups: Any = None
) -> RankTarget:
    """Read a row of ranks per row, and refuse tables that mean something else.

    Parameters
    ----------
    ranks : array-like of shape (rows, labels), or RankTarget
        Positions counted from 1. Tied labels share a rank, which may end in .5. NaN is unknown.
    sample_weight, groups : array-like of shape (rows,), optional

    Returns
    -------
    target : RankTarget
    """
    if isinstance(ranks, RankTarget):
        return _renumbered(ranks, sample_weight, groups)
    _require_target(ranks)
    shape = ranks.shape if sparse.issparse(ranks) else np.asarray(ranks).shape
    if sparse.issparse(ranks) or len(shape) != 2 or shape[1] < 2:
        raise ValueError(
            f"Ranks must be dense, with a column for each of two or more labels, but have shape "
            f"{shape}. PairwiseClassifier takes classes, and CalibratedLabelRanker label sets."
        )
    limit_labels(shape[1], MAX_LABELS)
    ranks = check_array(ranks, dtype=np.float64, ensure_all_finite="allow-nan", input_name="y")
    _refuse_other_tables(ranks)
    return RankTarget(np.arange(shape[1]), ranks, *_row_data(len(ranks), sample_weight, groups))


def read_label_set_target(
    Y: Any, sample_weight: ArrayLike | None = None, groups: Any = None
) -> LabelSetTarget:
    """Read label sets as rankings in three tiers.

    Parameters
    ----------
    Y : 0/1 matrix of shape (rows, labels), or LabelSetTarget
    sample_weight, groups : array-like of shape (rows,), optional

    Returns
    -------
    target : LabelSetTarget
    """
    if isinstance(Y, LabelSetTarget):
        return _renumbered(Y, sample_weight, groups)
    if hasattr(Y, "shape") and len(Y.shape) == 2:
        limit_labels(Y.shape[1], MAX_PRUNED_LABELS)  # before a sparse Y is made dense
    relevant = read_label_sets(Y)
    n_rows, n_labels = relevant.shape
    ranks = np.full((n_rows, n_labels + 1), CALIBRATION, dtype=np.int8)
    ranks[:, :-1] = np.where(relevant, np.int8(RELEVANT), np.int8(IRRELEVANT))
    return LabelSetTarget(np.arange(n_labels + 1), ranks, *_row_data(n_rows, sample_weight, groups))


def read_label_sets(Y: Any, name: str = "Y") -> BoolArray:
    """Read a 0/1 matrix of label sets.

    Parameters
    ----------
    Y : array-like, sparse matrix or DataFrame of shape (rows, labels)
    name : str, default="Y"
        What an error calls it.

    Returns
    -------
    relevant : ndarray of bool
    """
    _require_target(Y)
    shape = Y.shape if hasattr(Y, "shape") else np.asarray(Y, dtype=object).shape
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be a 0/1 matrix of shape (rows, labels), but has shape {shape}. "
            "MultiLabelBinarizer turns lists of labels into one."
        )
    Y = check_array(Y, accept_sparse="csr", input_name=name)
    values = Y.data if sparse.issparse(Y) else Y
    if (others := values[(values != 0) & (values != 1)]).size:
        raise ValueError(f"{name} must hold only 0 and 1, but holds {others[0]}.")
    return Y.astype(bool).toarray() if sparse.issparse(Y) else Y.astype(bool)


def label_set_ranks(Y: Any) -> FloatArray:
    """Rank relevant labels, then a calibration label, then the rest.

    Parameters
    ----------
    Y : 0/1 matrix of shape (rows, labels)

    Returns
    -------
    ranks : ndarray of shape (rows, labels + 1)
        The calibration label is the last column.

    Examples
    --------
    >>> label_set_ranks([[1, 0, 1]])
    array([[1., 3., 1., 2.]])
    """
    return read_label_set_target(Y).values.astype(float)


def read_weight(sample_weight: ArrayLike | None, n_rows: int) -> FloatArray:
    """Read a weight for each row, or one for all.

    Parameters
    ----------
    sample_weight : float, array-like of shape (rows,) or None
    n_rows : int

    Returns
    -------
    weight : ndarray of shape (rows,)
    """
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.array(np.asarray(sample_weight), dtype=float)
    if weight.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight must have shape ({n_rows},), not {weight.shape}.")
    if not np.all(np.isfinite(weight) & (weight >= 0)):
        raise ValueError("sample_weight must be finite and not negative.")
    if not weight.any():
        raise ValueError("sample_weight must hold at least one non-zero weight.")
    return np.full(n_rows, weight)


def limit_labels(n_labels: int, limit: int) -> None:
    """Refuse a target with too many labels.

    Parameters
    ----------
    n_labels, limit : int
    """
    if n_labels > limit:
        raise ValueError(
            f"The target has {n_labels:,} labels, which would need {count_pairs(n_labels):,} "
            f"models. Is it an ID column or continuous? The limit is {MAX_LABELS:,} labels, "
            f"{MAX_PRUNED_LABELS:,} with max_rivals, and {MAX_UNIQUE_CLASSES} where nearly every "
            "row has a class of its own."
        )


def _require_target(y: Any) -> None:
    if y is None:
        raise ValueError("Pairwise learning requires y to be passed, but the target y is None.")


def _refuse_other_tables(ranks: FloatArray) -> None:
    """Refuse label sets, scores and marks for "unranked", which would be learnt backwards."""
    known = ranks[~np.isnan(ranks)]
    if np.isin(known, (0, 1)).all() and not known.all():
        raise ValueError(
            "y holds only 0 and 1, and as ranks that puts the 0s first. Ranks count from 1, "
            "and CalibratedLabelRanker takes label sets."
        )
    if (fractions := known[2 * known % 1 != 0]).size:
        raise ValueError(f"y holds {fractions[0]:g}, which is no rank. {FROM_SCORES}")
    counts_from_zero = np.all((ranks == 0).sum(axis=1) == 1)  # as argsort leaves them
    if (marks := known[known < (0 if counts_from_zero else 1)]).size:
        raise ValueError(
            f"y holds {marks[0]:g}, but ranks count from 1, with the best label first. Mark an "
            "unranked label with NaN. CalibratedLabelRanker takes label sets, as 0 and 1."
        )
    # Places in a larger field are large too, but seldom tie. And ranks mostly start from 1.
    if known.max(initial=0) > 2 * ranks.shape[1]:
        ascending = np.sort(ranks)
        has_tie = np.any(np.diff(ascending) == 0, axis=1)
        if has_tie.mean() > MAX_TIED_PLACES and np.mean(ascending[:, 0] > 1) > 0.5:
            raise ValueError(
                f"y holds ties and values up to {known.max():g}, which are no ranks of "
                f"{ranks.shape[1]} labels. {FROM_SCORES} If lower is better, leave out the minus."
            )


def _row_data(
    n_rows: int, sample_weight: ArrayLike | None, groups: Any
) -> tuple[FloatArray, NDArray[Any] | None, IntArray]:
    """Return a target's weights, groups and positions."""
    if groups is not None:
        groups = np.asarray(groups)
        if groups.shape not in ((n_rows,), (n_rows, 1)):
            raise ValueError(f"groups must have shape ({n_rows},), not {groups.shape}.")
        groups = check_array(groups.ravel(), ensure_2d=False, dtype=None, input_name="groups")
        if groups.dtype == object and len({isinstance(group, str) for group in groups}) > 1:
            raise ValueError("groups mixes types, such as text and None: every row needs a group.")
    return read_weight(sample_weight, n_rows), groups, np.arange(n_rows)


def _renumbered(target: Any, sample_weight: ArrayLike | None, groups: Any) -> Any:
    """Return a target that was read before, now for an X of just its rows."""
    weight = target.weight if sample_weight is None else sample_weight
    groups = target.groups if groups is None else groups
    return type(target)(target.labels, target.values, *_row_data(len(target), weight, groups))
